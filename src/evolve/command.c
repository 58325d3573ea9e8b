#include "evolve/command.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/progress.h"
#include "evolve/jobs.h"
#include "evolve/journal.h"

struct tuning {
    const struct command_objective *command;
    struct jobs *jobs;
    struct journal journal;
    struct progress progress;
    size_t remembered; /* the journal's first keys, which come from its file */
    size_t evaluated, failed, started;
    double best;
};

/* The parameter whose {NAME} starts at `text`, or -1. */
static int placeholder_at(const struct names *names, const char *text)
{
    for (size_t i = 0; *text == '{' && i < names->count; i++)
        if (starts_with(text + 1, names->name[i]) && text[1 + strlen(names->name[i])] == '}')
            return (int)i;
    return -1;
}

/* A parameter that the command never sees would still be given a best value. */
static int check_placeholders(const struct command_objective *command)
{
    const struct names *names = &command->parameters->names;
    bool used[1 + MOST_PARAMETERS] = {false};
    for (size_t i = 0; i < command->word_count; i++)
        for (const char *at = command->words[i]; *at; at++)
            used[1 + placeholder_at(names, at)] = true;
    for (size_t i = 0; i < names->count; i++)
        if (!used[1 + i])
            return failure_as(STATUS_USAGE, "the command has no {%s}", names->name[i]);
    return 0;
}

/* Appends the word, and a zero. */
static int expand(struct buffer *text, const char *word, const struct parameters *parameters,
                  const double *point)
{
    for (;; word++) {
        int i = placeholder_at(&parameters->names, word);
        if (i >= 0) {
            struct short_text value = parameters_text(parameters, point, i);
            if (buffer_append(text, value.text, strlen(value.text)) < 0)
                return -1;
            word = strchr(word, '}');
        } else if (buffer_append(text, word, 1) < 0) {
            return -1;
        } else if (*word == '\0') {
            return 0;
        }
    }
}

static int start_job(struct tuning *tuning, const double *point, size_t place)
{
    const struct command_objective *command = tuning->command;
    struct buffer text = {0};
    char **arguments = allocate(command->word_count + 1, sizeof *arguments);
    int result = arguments ? 0 : -1;
    for (size_t i = 0; result == 0 && i < command->word_count; i++)
        result = expand(&text, command->words[i], command->parameters, point);
    for (size_t i = 0; result == 0 && i < command->word_count; i++)
        arguments[i] = i ? strchr(arguments[i - 1], '\0') + 1 : text.bytes;
    if (result == 0)
        result = jobs_start(tuning->jobs, arguments, place);
    tuning->started++;
    free(arguments);
    buffer_free(&text);
    return result;
}

static void report_failure(const struct tuning *tuning, const struct outcome *outcome)
{
    const struct names *names = &tuning->command->parameters->names;
    const char *key = tuning->journal.keys.name[outcome->tag];
    char values[ERROR_SIZE - 2 * sizeof outcome->cause] = "";
    for (size_t i = 0, used = 0; i < names->count && used < sizeof values; i++) {
        int length = (int)strcspn(key, "\t");
        used += snprintf(values + used, sizeof values - used, "%s%s=%.*s", i ? " " : "",
                         names->name[i], length, key);
        key += length + 1;
    }
    warning("%s: %s", values, outcome->cause);
}

static double minimised(const struct tuning *tuning, double value)
{
    return tuning->command->negated ? -value : value;
}

static void count_evaluation(struct tuning *tuning, double value)
{
    if (isnan(tuning->best) || minimised(tuning, value) < minimised(tuning, tuning->best))
        tuning->best = value;
    char note[32] = "";
    if (!isnan(tuning->best))
        snprintf(note, sizeof note, "best %g", tuning->best);
    tuning->evaluated++;
    if (tuning->started == 0) /* what a journal answers says nothing of the time left */
        tuning->progress.first = tuning->evaluated;
    progress_update(&tuning->progress, tuning->evaluated, note);
}

static int finish_job(struct tuning *tuning)
{
    struct outcome outcome;
    if (jobs_wait(tuning->jobs, &outcome) < 0 ||
        journal_record(&tuning->journal, outcome.tag, outcome.value, outcome.cause) < 0)
        return -1;
    if (*outcome.cause)
        report_failure(tuning, &outcome);
    count_evaluation(tuning, outcome.value);
    return 0;
}

static int32_t place_of(struct tuning *tuning, const double *point)
{
    const struct parameters *parameters = tuning->command->parameters;
    char key[MOST_PARAMETERS * sizeof(struct short_text)], *end = key;
    for (size_t i = 0; i < parameters->names.count; i++)
        end += sprintf(end, "%s%s", i ? "\t" : "", parameters_text(parameters, point, i).text);
    return journal_place(&tuning->journal, key);
}

static int evaluate(void *context, const double *points, size_t count, double *values)
{
    struct tuning *tuning = context;
    size_t dimension = tuning->command->parameters->names.count;
    for (size_t i = 0; i < count; i++) {
        size_t known = tuning->journal.keys.count;
        int32_t place = place_of(tuning, points + i * dimension);
        if (place < 0)
            return -1;
        if ((size_t)place < known)
            count_evaluation(tuning, tuning->journal.values[place]);
        else if ((!jobs_have_room(tuning->jobs) && finish_job(tuning) < 0) ||
                 start_job(tuning, points + i * dimension, place) < 0)
            return -1;
    }
    while (jobs_running(tuning->jobs) > 0)
        if (finish_job(tuning) < 0)
            return -1;
    for (size_t i = 0; i < count; i++) {
        int32_t place = place_of(tuning, points + i * dimension);
        if (place < 0)
            return -1;
        values[i] = minimised(tuning, tuning->journal.values[place]);
        tuning->failed += isnan(values[i]);
    }
    return 0;
}

/* The usual cause is a number after the one that was meant, as in "0.25 on cuda:0". */
static void warn_if_constant(const struct journal *journal)
{
    double least = INFINITY, most = -INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < journal->keys.count; i++) {
        least = fmin(least, journal->values[i]);
        most = fmax(most, journal->values[i]);
        count += !isnan(journal->values[i]);
    }
    if (count >= LEAST_POPULATION && least == most)
        warning("the last number printed was always %s, so nothing was tuned",
                double_text(least).text);
}

static int sum_up(const struct tuning *tuning)
{
    const char *program = tuning->command->words[0];
    if (tuning->failed == tuning->evaluated && tuning->remembered > 0)
        return failure("%s: all %zu evaluations failed; remove %s to run its failures again",
                       program, tuning->failed, tuning->journal.path);
    if (tuning->failed == tuning->evaluated)
        return failure("%s: all %zu evaluations failed", program, tuning->failed);
    if (tuning->failed > 0)
        warning("%zu of %zu evaluations failed", tuning->failed, tuning->evaluated);
    warn_if_constant(&tuning->journal);
    return 0;
}

int command_search(const struct command_objective *command, const struct search *search,
                   size_t runs, double *points, double *values)
{
    struct tuning tuning = {.command = command, .best = NAN};
    int result = check_placeholders(command);
    /* The guard starts first, so that it never holds the journal's lock. */
    if (result == 0 && !(tuning.jobs = jobs_create(command->jobs, command->timeout)))
        result = -1;
    if (result == 0 && command->journal)
        result = journal_open(&tuning.journal, command->journal, command->words,
                              command->word_count, &command->parameters->names);
    tuning.remembered = tuning.journal.keys.count;
    progress_start(&tuning.progress, "evaluations", 0, runs * search->evaluations);
    if (result == 0)
        result =
            search_in_step(search, (struct objective){evaluate, &tuning}, 0, runs, points, values);
    if (result == 0)
        result = sum_up(&tuning);
    jobs_destroy(tuning.jobs);
    journal_close(&tuning.journal);
    return result;
}
