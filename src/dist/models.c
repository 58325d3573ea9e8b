/* Rounds by models: a runner runs the trainers with --round, and this does what nn-merge would. */
#include "dist/exchange.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/merge.h"
#include "model/store.h"

struct models {
    struct path round;   /* the folder that the runner works in */
    bool trained;        /* that is instead one from version 1, which saved a round unmerged */
    struct model merged; /* with the moments and the outer momentum, which the run's own lacks */
};

static int begin(struct driver *driver)
{
    struct models *models = driver->exchange_state = allocate(1, sizeof *models);
    if (!models)
        return -1;
    models->trained = driver->store.saved_by_version1;
    models->round =
        models->trained ? driver->from : path_of("%s/round", driver->store.scratch.text);
    return models->trained
               ? 0
               : model_load(&models->merged, path_of("%s/base.nnt", driver->from.text).text);
}

/* Among a worker's log there may be its warnings, and whatever its shell had to say. */
static void add_log(struct report *sum, const char *path)
{
    struct log log = {0};
    log_read(&log, path);
    for (size_t i = 0; i < log.count; i++) {
        struct log_row row = log_row(&log, i);
        double rows = round(row.seconds * row.rows_per_second);
        report_add(sum, &(struct report){rows, rows * row.loss,
                                         isnan(row.accuracy) ? 0 : rows * row.accuracy, row.rate,
                                         .training_seconds = row.seconds});
    }
    log_free(&log);
}

static int merge_round(struct driver *driver, struct models *models, struct report *sum)
{
    const char *folder = models->round.text;
    size_t shards = driver->asked.shards;
    struct arena arena = {0};
    struct path base = path_of("%s/base.nnt", folder);
    char **paths = (char **)arena_allocate(&arena, shards, sizeof *paths);
    for (size_t shard = 0; paths && shard < shards; shard++) {
        struct path path = path_of("%s/%zu.nnt", folder, shard);
        paths[shard] = arena_copy(&arena, path.text, strlen(path.text) + 1);
        add_log(sum, path_of("%s/%zu.log", folder, shard).text);
    }
    struct merge merge = {paths, shards, base.text, .momentum = driver->standing.momentum};
    int result = arena.failed ? -1 : merge_models(&merge, &models->merged);
    arena_free(&arena);
    return result;
}

static int train_round(struct driver *driver, struct models *models)
{
    struct runner *runner = &driver->runner;
    models->round = path_of("%s/round", driver->store.scratch.text);
    if (folder_renew(models->round.text) < 0 ||
        model_save(&models->merged, path_of("%s/base.nnt", models->round.text).text) < 0)
        return -1;
    model_free(&models->merged);
    runner_tell(runner, "%s\n", fraction_text(driver_round(driver)).text);
    if (runner_hear(runner) < 0)
        return -1;
    return strcmp(runner->word, "trained") == 0 ? 0
                                                : failure_as(STATUS_DIVERGED, "%s", runner->detail);
}

static int gather(struct driver *driver, struct report *sum)
{
    struct models *models = driver->exchange_state;
    struct model *model = &driver->run.model;
    double began = seconds_now();
    if ((!models->trained && train_round(driver, models) < 0) ||
        merge_round(driver, models, sum) < 0)
        return -1;
    models->trained = false;
    if (models->merged.weight_count != model->weight_count)
        return failure("%s: its model does not fit the run", driver->store.name.text);
    model_copy_state(model, &models->merged);
    sum->waiting_seconds =
        fmax(0, (seconds_now() - began) * (double)driver->asked.shards - sum->training_seconds);
    return 0;
}

/* The workers get the model with the next round. */
static int scatter(struct driver *driver, const char *draft)
{
    const struct models *models = driver->exchange_state;
    return draft ? model_save(&models->merged, path_of("%s/base.nnt", draft).text) : 0;
}

static void end(struct driver *driver)
{
    struct models *models = driver->exchange_state;
    if (models)
        model_free(&models->merged);
    free(models);
}

const struct exchange exchange_of_models = {begin, gather, scatter, end};
