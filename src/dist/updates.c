/* Rounds by updates: the driver's side of worker.c. */
#include "dist/exchange.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dist/defaults.h"
#include "dist/intake.h"
#include "dist/outer.h"
#include "model/merge.h"
#include "model/store.h"

enum { GRACE_SECONDS = 30, SLOWEST_FACTOR = 10, STREAMS_IN_CHECKPOINT = 2, MANY_ROUNDS = 32 };

struct updates {
    struct path folder;
    struct links links;
    struct output down;
    bool working; /* the runner has workers, which it has not been told to stop */
    /* What the workers have. The run's model is ahead of it by what rounding has left. */
    struct model shared;
    struct intake intake;
    struct delta merged;
    float *scratch;        /* the outer optimiser's */
    double began, longest; /* of the rounds */
};

/* After a failure on the links. If they know of no trouble, what `shard` sent was unsound. */
static int lose(struct driver *driver, size_t shard)
{
    struct updates *updates = driver->exchange_state;
    struct runner *runner = &driver->runner;
    const struct links *links = &updates->links;
    struct path cause = path_of("%s", links->trouble ? "the worker has gone" : error_message());
    if (links->trouble == TROUBLE_SILENCE) {
        cause = path_of("no result after %.0f seconds", links->patience);
        driver->patience = driver->asked.timeout ? 0 : 2 * links->patience;
    }
    shard = links->trouble ? links->culprit : shard;
    updates->working = false;
    runner_tell(runner, "lost %s %s %.*s\n", fraction_text(driver_round(driver)).text,
                shard == NO_SHARD ? "-" : path_of("%zu", shard).text,
                (int)strcspn(cause.text, "\n"), cause.text);
    if (runner_hear(runner) < 0)
        return -1;
    return strcmp(runner->word, "diverged") == 0 ? failure_as(STATUS_DIVERGED, "%s", runner->detail)
                                                 : ROUND_LOST;
}

static int write_options(const struct driver *driver, const char *folder)
{
    struct output output;
    struct path path = path_of("%s/options", folder);
    if (output_open(&output, path.text, OUTPUT_TEXT) < 0)
        return -1;
    fprintf(output.stream, "--worker=%zu\n", (size_t)driver->rounds);
    if (driver->asked.width == TWO_BITS)
        fputs("--worker-bits=2\n", output.stream);
    return output_finish(&output, defaults_format_options(driver, output.stream));
}

/* A name is never used twice, since the last workers may not be gone yet. */
static int make_folder(struct driver *driver, struct updates *updates)
{
    const char *folder = updates->folder.text;
    updates->folder = path_of("%s/workers.%u", driver->store.scratch.text, ++driver->starts);
    if (folder_renew(folder) < 0 || write_options(driver, folder) < 0)
        return -1;
    for (size_t shard = 0; driver->standing.round > 0 && shard < driver->asked.shards; shard++)
        if (symlink(path_of("%s/%zu.state", driver->from.text, shard).text,
                    path_of("%s/%zu.state", folder, shard).text) < 0)
            return failure_errno("%s", folder);
    return links_open(&updates->links, folder, driver->asked.shards,
                      fileno(driver->runner.answers));
}

static int begin(struct driver *driver)
{
    struct updates *updates = driver->exchange_state = allocate(1, sizeof *updates);
    if (!updates)
        return -1;
    struct model *shared = &updates->shared;
    if (model_load(shared, path_of("%s/base.nnt", driver->from.text).text) < 0)
        return -1;
    if (shared->weight_count != driver->run.model.weight_count)
        return failure("%s: its model does not fit the run", driver->store.name.text);
    if (!shared->outer_momentum)
        shared->outer_momentum =
            arena_allocate(&shared->arena, shared->members * shared->trained_count, sizeof(float));
    updates->scratch = arena_allocate(&shared->arena, 2 * shared->weight_count, sizeof(float));
    if (intake_create(&updates->intake, shared, driver->asked.shards, driver->asked.width) < 0 ||
        delta_create(&updates->merged, shared, driver->asked.width) < 0 ||
        make_folder(driver, updates) < 0)
        return -1;

    updates->links.patience = fmax(driver->patience, defaults_timeout(driver));
    updates->down = (struct output){updates->links.down.stream, .name = "the workers' input"};
    updates->began = seconds_now();
    updates->working = true;
    runner_tell(&driver->runner, "start %s\n", strrchr(updates->folder.text, '/') + 1);
    struct model first = *shared;
    first.outer_momentum = NULL;
    if (model_write(&first, &updates->down) < 0 || output_flush(&updates->down) < 0)
        return lose(driver, NO_SHARD);
    return 0;
}

static int add_model(struct model *merged, const struct link *link, float share)
{
    struct source source;
    struct model model;
    source_borrow(&source, link->stream, UP_LINK_NAME);
    int result = model_read(&model, &source);
    if (result == 0 &&
        (model.weight_count != merged->weight_count || model.members != merged->members))
        result = failure("%s: its model does not fit the run", source.name);
    if (result == 0 && share > 0)
        merge_weights(merged, &model, share);
    model_free(&model);
    source_close(&source);
    return result;
}

/*
 * After its last update a worker offers its whole model, since no later round would make up for
 * the rounding. But the last of many updates is small, and several workers' roundings cancel.
 */
static bool takes_models(const struct driver *driver)
{
    return driver_round(driver).number == driver->rounds &&
           (driver->rounds < MANY_ROUNDS || driver->asked.shards == 1);
}

/* All that an update brings but its change of the weights. */
static int receive(struct driver *driver, const struct arrival *arrival, const struct link *link,
                   struct report *sum)
{
    struct model *model = &driver->run.model;
    if (*arrival->fault)
        return failure("%s", arrival->fault);
    report_add(sum, &arrival->report);
    float share = arrival->report.rows > 0 ? (float)(arrival->report.rows / sum->rows) : 0;
    if (takes_models(driver))
        return add_model(model, link, share);
    for (size_t number = 0; number < model->members && share > 0; number++)
        merge_statistics(model, model_member(model, number).weights + model->trained_count,
                         delta_statistics(&arrival->delta, number), share);
    return 0;
}

/* In the order of the shards, wherever they are, since rounding depends on the order. */
static int receive_all(struct driver *driver, struct report *sum)
{
    struct updates *updates = driver->exchange_state;
    struct intake *intake = &updates->intake;
    struct links *links = &updates->links;
    links->heard = false;
    for (size_t shard = 0; shard < links->count;) {
        double longest = 0;
        intake_read(intake, links, shard, driver_round(driver).number);
        for (size_t i = 0; i < intake->count; i++, shard++) {
            if (receive(driver, &intake->arrivals[i], &links->up[shard], sum) < 0)
                return lose(driver, shard);
            longest = fmax(longest, intake->arrivals[i].seconds);
        }
        driver->standing.sending_seconds += longest;
        intake_add(intake);
    }
    return 0;
}

/* Shards are of a size, so the slowest round so far shows what to expect. */
static void adjust_patience(const struct driver *driver, struct updates *updates)
{
    double now = seconds_now();
    updates->longest = fmax(updates->longest, now - updates->began);
    updates->began = now;
    if (!driver->asked.timeout)
        updates->links.patience =
            fmax(driver->patience, GRACE_SECONDS + SLOWEST_FACTOR * ceil(updates->longest));
}

static int gather(struct driver *driver, struct report *sum)
{
    struct updates *updates = driver->exchange_state;
    struct model *model = &driver->run.model;
    int result = receive_all(driver, sum);
    if (result != 0)
        return result;
    model->lineage.round = driver_round(driver);
    model->lineage.rows += (uint64_t)sum->rows;
    model->lineage.steps = (uint64_t)sum->steps;
    if (sum->rows == 0)
        return 0;
    adjust_patience(driver, updates);
    bool last = model->lineage.round.number == driver->rounds;
    if (!takes_models(driver))
        outer_step(updates->intake.pool,
                   &(struct outer_step){model, updates->shared.outer_momentum, updates->intake.sum,
                                        updates->scratch, (float)(1 / sum->rows),
                                        last ? 0 : (float)driver->standing.momentum,
                                        driver->deflates});
    return 0;
}

static int copy_stream(struct source *source, struct output *output)
{
    struct sink sink;
    struct record record;
    int found = source_begin(source, NULL);
    if (found <= 0 || sink_begin(&sink, output, &source->begin) < 0)
        return -1;
    while ((found = source_next(source, &record)) > 0)
        if (sink_record(&sink, record.name, record.type, &record.shape, record.payload) < 0)
            return -1;
    return found < 0 ? -1 : sink_end(&sink, NULL);
}

static int save_worker(struct driver *driver, size_t shard, const char *path)
{
    struct updates *updates = driver->exchange_state;
    struct output output;
    struct source source;
    if (output_open(&output, path, OUTPUT_BINARY) < 0)
        return -1;
    source_borrow(&source, updates->links.up[shard].stream, UP_LINK_NAME);
    int result = 0;
    for (size_t i = 0; result == 0 && i < STREAMS_IN_CHECKPOINT; i++)
        result = copy_stream(&source, &output);
    source_close(&source);
    bool lost = result < 0 && !ferror(output.stream);
    result = output_finish(&output, result);
    return lost ? lose(driver, shard) : result;
}

static int scatter(struct driver *driver, const char *draft)
{
    struct updates *updates = driver->exchange_state;
    const struct training *run = &driver->run;
    const struct early_stopping *early_stopping = &run->state.early_stopping;
    struct model *shared = &updates->shared;
    /* Newbob has gone back to its best weights, from which the velocity would lead away again. */
    if (early_stopping->halvings > 0 && early_stopping->stale > 0 && run->state.rows == 0)
        memset(shared->outer_momentum, 0, shared->members * shared->trained_count * sizeof(float));
    if (delta_encode(&updates->merged, shared->weights, run->model.weights) < 0)
        return -1;
    struct fraction merged = {(uint64_t)driver->standing.round, driver->rounds};
    struct orders orders = {early_stopping->halvings, .save = draft != NULL};
    double began = seconds_now();
    if (merge_write(&updates->down, merged.number, &orders, &updates->merged) < 0)
        return lose(driver, NO_SHARD);
    driver->standing.sending_seconds += seconds_now() - began;
    delta_add(&updates->merged, shared->weights, 1, 0, 1);
    if (!draft)
        return 0;

    for (size_t shard = 0; shard < updates->links.count; shard++) {
        int result = save_worker(driver, shard, path_of("%s/%zu.state", draft, shard).text);
        if (result != 0)
            return result;
    }
    shared->lineage.round = merged;
    return model_save(shared, path_of("%s/base.nnt", draft).text);
}

static void end(struct driver *driver)
{
    struct updates *updates = driver->exchange_state;
    if (!updates)
        return;
    if (updates->working)
        runner_tell(&driver->runner, "stop\n");
    links_close(&updates->links);
    intake_destroy(&updates->intake);
    model_free(&updates->shared);
    free(updates);
}

const struct exchange exchange_of_updates = {begin, gather, scatter, end};
