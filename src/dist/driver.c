/* Everything that a run on shards does before its first round, and after its last. */
#include "dist/driver.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/input.h"
#include "dist/defaults.h"
#include "dist/exchange.h"
#include "dist/rounds.h"
#include "dist/state.h"
#include "model/store.h"
#include "tensor/split.h"

static int open_store(struct driver *driver)
{
    const char *work = driver->asked.work, *checkpoint = driver->run.settings->checkpoint;
    driver->run.settings->checkpoint = NULL; /* a trainer's would not hold the workers' state */
    if (work) {
        work = *work ? work : ".";
        return store_open(&driver->store, path_of("%s/rounds.nn-train-dist", work).text, work);
    }
    struct path folder = path_of("%s.nn-train-dist", checkpoint ? checkpoint : "");
    return store_open(&driver->store, checkpoint ? folder.text : NULL, folder.text);
}

/* From here on the shards are the data. The model's arena owns what says where they are. */
static int read_inputs(struct driver *driver)
{
    struct training *run = &driver->run;
    if (model_load(&run->model, run->model_path) < 0)
        return -1;
    size_t shards = driver->asked.shards;
    struct arena *arena = &run->model.arena;
    struct dealt *dealt = arena_allocate(arena, shards, sizeof *dealt);
    uint64_t *ends = arena_allocate(arena, shards, sizeof *ends);
    driver->shard_paths = (char **)arena_allocate(arena, shards, sizeof *driver->shard_paths);
    driver->shard_prefix = path_of("%s/shard", driver->store.scratch.text);
    struct split split = {SPLIT_SHARDS, shards, .prefix = driver->shard_prefix.text,
                          .seed = run->settings->seed, .dealt = dealt};
    if (arena->failed || split_data(&split, run->data_paths, run->data_count) < 0)
        return -1;
    for (uint64_t shard = 0, end = 0; shard < shards; shard++) {
        struct path path = path_of("%s%" PRIu64 ".nnt", split.prefix, shard);
        driver->shard_paths[shard] = arena_copy(arena, path.text, strlen(path.text) + 1);
        ends[shard] = end +=
            model_takes_items(&run->model) ? dealt[shard].items : dealt[shard].rows;
    }
    bool one_file = run->data_count == 1 && strcmp(*run->data_paths, "-") != 0;
    input_set_alias(split.prefix, one_file ? *run->data_paths : "the training data");
    run->data_paths = driver->shard_paths;
    run->data_count = shards;
    if (arena->failed || training_read(run) < 0)
        return -1;
    run->train.shard_ends = ends;
    run->train.shard_count = shards;
    driver->shard_rows = dealt->rows;
    driver->given = *run->settings;
    return 0;
}

/* What a runner may find in its folder, beside the shards. */
static int write_note(const struct driver *driver, const char *name, double number)
{
    struct path path = path_of("%s/%s", driver->store.scratch.text, name);
    struct output output;
    if (output_open(&output, path.text, OUTPUT_TEXT) < 0)
        return -1;
    fprintf(output.stream, "%.0f\n", number);
    return output_finish(&output, 0);
}

static int write_command(const struct driver *driver, FILE *stream)
{
    const struct sharding *asked = &driver->asked;
    if (strchr(asked->runner, '\n') || strchr(asked->trainer, '\n') ||
        strchr(driver->store.scratch.text, '\n'))
        return failure_as(STATUS_USAGE, "--runner, --trainer and --work cannot hold a newline");
    fprintf(stream, "%s\n--folder=%s\n--shards=%zu\n--precision=%s\n", asked->runner,
            driver->store.scratch.text, asked->shards,
            choice_text(PRECISION_CHOICES, (int)driver->standing.precision).text);
    for (size_t i = 0; i < asked->logins.count; i++) {
        fputs(i ? "," : "--sshlogin=", stream);
        for (const char *letter = asked->logins.text[i]; *letter; letter++)
            fputc(*letter == '\n' ? ',' : *letter, stream);
    }
    fputs(asked->logins.count ? "\n" : "", stream);
    if (asked->threads)
        fprintf(stream, "--threads=%zu\n", asked->threads);
    if (asked->timeout)
        fprintf(stream, "--timeout=%zu\n", asked->timeout);
    fprintf(stream, "--\n%s\n", asked->trainer);
    return defaults_format_options(driver, stream);
}

/* Its command line is for rounds by models. It may take up an offer of updates instead. */
static int start_runner(struct driver *driver)
{
    struct standing *standing = &driver->standing;
    struct runner *runner = &driver->runner;
    size_t size;
    defaults_choose(driver, EXCHANGE_MODELS);
    FILE *command = open_memstream(&driver->command, &size);
    if (!command)
        return failure_errno("%s", driver->asked.runner);
    int result = write_command(driver, command);
    bool offered = standing->exchange == EXCHANGE_UPDATES;
    if (fclose(command) != 0)
        return failure_errno("%s", driver->asked.runner);
    if (result < 0 || write_note(driver, "timeout", defaults_timeout(driver)) < 0 ||
        (offered && write_note(driver, "updates", 1) < 0) ||
        runner_start(runner, driver->command) < 0 || runner_hear(runner) < 0)
        return -1;
    bool taken = offered && strcmp(runner->word, "updates") == 0;
    standing->exchange = taken ? EXCHANGE_UPDATES : EXCHANGE_MODELS;
    standing->precision = choice_of(PRECISION_CHOICES, runner->detail);
    if (standing->precision <= PRECISION_AUTO)
        return failure("%s: its first answer names no precision", runner->name);
    if (!taken && driver->given.schedule == SCHEDULE_NEWBOB)
        return failure_as(STATUS_USAGE, "--schedule newbob cannot be used in rounds by whole "
                                        "models, whose rates must be known in advance");
    if (!taken && driver->asked.width != FOUR_BITS)
        return failure_as(STATUS_USAGE, "--bits cannot be used in rounds by whole models");
    return 0;
}

static int prepare(struct driver *driver)
{
    struct training *run = &driver->run;
    struct standing *standing = &driver->standing;
    enum exchange_kind exchange = (enum exchange_kind)standing->exchange;
    defaults_choose(driver, exchange);
    driver->exchange = exchange == EXCHANGE_UPDATES ? &exchange_of_updates : &exchange_of_models;
    *standing = (struct standing){
        .momentum = driver->momentum, .exchange = exchange, .precision = standing->precision};
    /* The workers' bf16 may be one that this machine has no hardware for. */
    run->precision = run->precision == PRECISION_FP32 ? PRECISION_FP32 : PRECISION_AUTO;
    /* A refusal to resume names the first difference, and the defaults follow from these two. */
    struct meta *identity = &run->state.identity;
    meta_set(identity, "option.--shards", "%zu", driver->asked.shards);
    meta_set(identity, "option.--exchange", "%s", choice_text(EXCHANGE_CHOICES, exchange).text);
    if (driver->asked.width == TWO_BITS)
        meta_set(identity, "option.--bits", "2");
    if (training_prepare(run) < 0)
        return -1;
    meta_set(identity, "option.--rounds", "%" PRIu64, driver->rounds);
    return meta_set(identity, "option.--outer-momentum", "%s", double_text(driver->momentum).text);
}

static int run_in_store(struct driver *driver)
{
    driver->run.role = ROLE_DRIVER;
    if (open_store(driver) < 0 || read_inputs(driver) < 0)
        return -1;
    driver->standing.exchange = driver->asked.exchange;
    driver->standing.precision = driver->run.precision;
    if (driver->store.saved_round && state_read_standing(driver) < 0)
        return -1;
    return start_runner(driver) < 0 || prepare(driver) < 0 ? -1 : rounds_run(driver);
}

int driver_run(struct driver *driver)
{
    int result = run_in_store(driver);
    if (result < 0)
        store_blame(&driver->store);
    return result;
}

void driver_clear(struct driver *driver, bool finished)
{
    runner_end(&driver->runner);
    store_close(&driver->store, finished);
}

void driver_close(struct driver *driver)
{
    if (driver->runner.answers)
        fclose(driver->runner.answers);
    free(driver->command);
    training_close(&driver->run);
}
