#include "dist/worker.h"

#include <fcntl.h>
#include <string.h>

#include "dist/message.h"
#include "model/store.h"

/* The share of a round that is trained while the update of the round before is on its way. */
static const double OVERLAP = 0.25;
/* A host's workers are sent a merge together, so one that is slow to wake would hold up all. */
enum { INPUT_PIPE_BYTES = 256 << 10 };

struct worker {
    struct training *run;
    struct source merges;
    struct output updates;
    struct pool *pair; /* the second member sends and receives */
    uint64_t round, rounds;

    /* The weights that all workers have. The run's own differ by what is not yet merged. */
    float *shared;
    struct delta sent, merged;
    struct report report;
    struct orders orders;
    double idle_since, waited;
};

static uint64_t end_of(const struct worker *worker, uint64_t round)
{
    return part_of(worker->run->total_steps, round, worker->rounds);
}

static int train_round(struct worker *worker)
{
    struct training *run = worker->run;
    struct run_state *state = &run->state;
    if (training_advance(run, end_of(worker, worker->round)) < 0 ||
        ensemble_get_state(run->ensemble) < 0)
        return -1;
    worker->report = (struct report){
        .rows = state->rows,
        .loss = state->loss,
        .correct = state->correct,
        .rate = state->step ? training_rate(run, state->step - 1) : 0,
        .steps = (double)run->model.lineage.steps,
        .training_seconds = state->seconds,
        .waiting_seconds = worker->waited,
    };
    run_state_clear_sums(state);
    /* An update without rows has no weight in the merge, so what it carried would be lost. */
    return delta_encode(&worker->sent, worker->shared,
                        worker->report.rows > 0 ? run->model.weights : worker->shared);
}

static int train_ahead(void *context)
{
    struct worker *worker = context;
    uint64_t begin = end_of(worker, worker->round), end = end_of(worker, worker->round + 1);
    int result = training_advance(worker->run, begin + (uint64_t)(OVERLAP * (double)(end - begin)));
    worker->idle_since = seconds_now();
    return result;
}

static int send_and_receive(void *context)
{
    struct worker *worker = context;
    if (update_write(&worker->updates, worker->round, &worker->report, &worker->sent) < 0)
        return -1;
    return merge_read(&worker->merges, worker->round, &worker->orders, &worker->merged);
}

static int adopt_merge(void *context)
{
    struct worker *worker = context;
    struct training *run = worker->run;
    if (ensemble_get_state(run->ensemble) < 0)
        return -1;
    delta_adopt(&worker->merged, &worker->sent, run->model.weights);
    run->state.early_stopping.halvings = worker->orders.halvings;
    if (worker->orders.save &&
        (checkpoint_write(&run->state, &worker->updates) < 0 || output_flush(&worker->updates) < 0))
        return -1;
    return ensemble_put_state(run->ensemble);
}

static int follow_driver(void *context)
{
    const struct worker *worker = context;
    delta_add(&worker->merged, worker->shared, 1, 0, 1);
    return 0;
}

static int exchange(struct worker *worker)
{
    if (pool_run_pair(worker->pair, train_ahead, send_and_receive, worker) < 0)
        return -1;
    worker->waited = seconds_now() - worker->idle_since;
    return pool_run_pair(worker->pair, adopt_merge, follow_driver, worker);
}

/* The last update is followed by the model itself, which the driver may leave unread. */
static int hand_in(struct worker *worker)
{
    struct model model = worker->run->model;
    model.moments = NULL;
    if (dataset_check_unchanged(&worker->run->train.data) < 0 ||
        update_write(&worker->updates, worker->round, &worker->report, &worker->sent) < 0 ||
        model_write(&model, &worker->updates) < 0 || output_flush(&worker->updates) < 0)
        return -1;
    /* Staying until the driver has all that it wants lets it take any early end for a fault. */
    return source_begin(&worker->merges, NULL) < 0 ? -1 : 0;
}

static int open_worker(struct worker *worker, enum code_width width)
{
    struct training *run = worker->run;
    struct model *model = &run->model;
    if (source_open(&worker->merges, run->model_path, SOURCE_ONCE) < 0 ||
        model_read(model, &worker->merges) < 0)
        return -1;
    if (worker->merges.pipe)
        fcntl(fileno(worker->merges.pipe), F_SETPIPE_SZ, INPUT_PIPE_BYTES);
    uint64_t done = model->lineage.round.number;
    worker->round = done + 1;
    worker->shared = arena_copy(&model->arena, model->weights, model->weight_count * sizeof(float));
    worker->pair = pool_create(2);
    if (!worker->shared || !worker->pair || delta_create(&worker->sent, model, width) < 0 ||
        delta_create(&worker->merged, model, width) < 0 || training_read(run) < 0 ||
        training_prepare(run) < 0)
        return -1;
    pool_let_sleep(worker->pair);
    pool_let_sleep(run->pair);
    if (done >= worker->rounds || run->state.step < end_of(worker, done) ||
        run->state.step > end_of(worker, done + 1))
        return failure("%s: its round is not the one that --worker and --checkpoint go on from",
                       worker->merges.name);
    return 0;
}

static int serve(struct worker *worker)
{
    for (; worker->round < worker->rounds; worker->round++)
        if (train_round(worker) < 0 || exchange(worker) < 0)
            return -1;
    return train_round(worker) < 0 ? -1 : hand_in(worker);
}

int worker_serve(struct training *run, uint64_t rounds, enum code_width width, const char *path)
{
    struct worker worker = {run, .rounds = rounds};
    run->role = ROLE_WORKER;
    run->settings->round = (struct fraction){1, rounds};
    int result = output_open(&worker.updates, path, OUTPUT_BINARY);
    if (result == 0)
        result = open_worker(&worker, width) < 0 ? -1 : serve(&worker);
    pool_destroy(worker.pair);
    source_close(&worker.merges);
    return output_finish(&worker.updates, result);
}
