/*
 * A `--work` folder as version 1 of the format left it. The file `identity` says which run it is. A
 * round's folder has the models still to be merged, and as text its `momentum`, its `precision`,
 * the `log` of earlier epochs, and a `history` of every round: rate, loss, accuracy, rows and
 * seconds.
 */
#include "dist/state.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/input.h"

enum { MOST_LINES = 64 };

/* The caller frees the text, which ends in a NUL. */
static int read_text(const char *folder, const char *name, struct buffer *text)
{
    struct path path = path_of("%s/%s", folder, name);
    struct input input;
    char *line;
    int found = input_open(&input, path.text, INPUT_ONCE) < 0 ? -1 : 1;
    while (found > 0 && (found = input_line(&input, &line)) > 0)
        if (buffer_append(text, line, strlen(line)) < 0 || buffer_append(text, "\n", 1) < 0)
            found = -1;
    input_close(&input);
    return found < 0 ? failure_in("%s", path.text) : buffer_append(text, "", 1);
}

static int read_word(const char *folder, const char *name, struct short_text *word)
{
    struct buffer text = {0};
    int result = read_text(folder, name, &text);
    *word = (struct short_text){""};
    if (result == 0)
        sscanf(text.bytes, "%63s", word->text);
    buffer_free(&text);
    return result;
}

int version1_read_standing(struct driver *driver)
{
    const struct store *store = &driver->store;
    struct standing *standing = &driver->standing;
    struct short_text momentum, precision;
    if (read_word(store->saved.text, "momentum", &momentum) < 0 ||
        read_word(store->saved.text, "precision", &precision) < 0)
        return -1;
    *standing = (struct standing){.round = (double)store->saved_round - 1,
                                  .exchange = EXCHANGE_MODELS,
                                  .precision = choice_of(PRECISION_CHOICES, precision.text)};
    return parse_real(momentum.text, &standing->momentum) && standing->precision > PRECISION_AUTO
               ? 0
               : failure("%s: its saved state makes no sense", store->name.text);
}

/* They are as the user spelt them, so they are parsed, which must change no setting. */
static bool has_options(const struct driver *driver, char **words, size_t count)
{
    const struct training *run = &driver->run;
    struct settings settings = *run->settings;
    struct meta before = {0}, after = {0};
    struct command command = {.options = run->command->options};
    struct operands parsed;
    settings_format(run->settings, &before);
    bool same = options_parse(&command, (int)count + 1, words - 1, &parsed) > 0 &&
                parsed.given == driver->worker_options;
    settings_format(run->settings, &after);
    same = same && meta_compare(&before, &after, "", "") == 0;
    *run->settings = settings;
    meta_free(&before);
    meta_free(&after);
    return same;
}

/* After the fingerprints may come a line for the validation data, on which no weight depends. */
static bool is_this_run(const struct driver *driver, char *identity)
{
    const struct training *run = &driver->run;
    char *lines[MOST_LINES];
    size_t count = split_lines(identity, lines, MOST_LINES), first = run->settings->valid ? 4 : 3;
    struct short_text momentum, precision;
    double value;
    struct path start = path_of("%zu %" PRIu64 " ", driver->asked.shards, driver->rounds);
    return count > first && starts_with(lines[0], start.text) &&
           sscanf(lines[0] + strlen(start.text), "%63s %63s", momentum.text, precision.text) == 2 &&
           parse_real(momentum.text, &value) && value == driver->momentum &&
           choice_of(PRECISION_CHOICES, precision.text) == run->settings->precision &&
           strcmp(lines[1], path_of("parent\t%" PRIu64, run->model.lineage.parent).text) == 0 &&
           strcmp(lines[2], path_of("data\t%" PRIu64, run->model.lineage.data).text) == 0 &&
           has_options(driver, lines + first, count - first);
}

/* The sums since the last epoch ended. The last round's own are in its workers' logs. */
static void take_history(struct driver *driver, char *history)
{
    struct run_state *state = &driver->run.state;
    uint64_t round = 0;
    for (char *line; round < (uint64_t)driver->standing.round && (line = strsep(&history, "\n"));) {
        double figures[5] = {0};
        for (size_t i = 0; i < COUNT_OF(figures) && line; i++)
            if (!parse_real(strsep(&line, " "), &figures[i]))
                figures[i] = 0;
        state->rows += figures[3];
        state->loss += figures[3] * figures[1];
        state->correct += figures[3] * figures[2];
        state->seconds += figures[4];
        state->first_loss = state->first_loss > 0 ? state->first_loss : figures[1];
        if (driver_ends_epoch(driver, ++round))
            run_state_clear_sums(state);
    }
}

int version1_restore(struct driver *driver)
{
    const struct store *store = &driver->store;
    struct buffer identity = {0}, history = {0};
    int result = read_text(store->folder.text, "identity", &identity);
    if (result == 0 &&
        (store->saved_round > driver->rounds || !is_this_run(driver, identity.bytes)))
        result = failure("%s: holds a run with another model, data or options; "
                         "empty it to start afresh",
                         store->name.text);
    if (result == 0 && (result = read_text(store->saved.text, "history", &history)) == 0)
        result = version1_read_standing(driver);
    if (result == 0) {
        take_history(driver, history.bytes);
        log_read(&driver->run.state.log, path_of("%s/log", store->saved.text).text);
    }
    buffer_free(&identity);
    buffer_free(&history);
    return result;
}
