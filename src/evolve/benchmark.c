#include "evolve/benchmark.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/progress.h"
#include "kernels/common/simd.h"
#include "kernels/evolve/cec.h"

VECTORISED static void evaluate(const struct benchmark *benchmark, const double *points,
                                size_t count, double *values)
{
    alignas(64) double room[CEC_ROOM_VECTORS * TEAM_PADDED(BENCHMARK_MOST_DIMENSION)];
    for (size_t i = 0; i < count; i++, points += benchmark->dimension)
        values[i] =
            cec_value(benchmark->number, benchmark->dimension, benchmark->data, points, room);
}

void benchmark_evaluate(const struct benchmark *benchmark, const double *points, size_t count,
                        double *values)
{
    evaluate(benchmark, points, count, values);
}

struct campaign {
    const struct benchmark *benchmark;
    const struct search *search;
    struct pool *pool;
    size_t runs;
    double *points, *values; /* the best of each run */
    struct progress progress;
    atomic_size_t next_run, evaluated;
    atomic_bool failed;
};

/* With runs enough for all, each thread takes whole ones, and never waits for another. */
struct worker {
    struct campaign *campaign;
    size_t member;
};

static int evaluate_alone(void *context, const double *points, size_t count, double *values)
{
    const struct worker *worker = context;
    struct campaign *campaign = worker->campaign;
    evaluate(campaign->benchmark, points, count, values);
    if (campaign->progress.visible)
        campaign->evaluated += count;
    if (campaign->progress.visible && worker->member == 0)
        progress_update(&campaign->progress, campaign->evaluated, "");
    return 0;
}

static void take_runs(void *context, size_t member)
{
    struct campaign *campaign = context;
    struct objective objective = {evaluate_alone, &(struct worker){campaign, member}};
    for (size_t run; (run = campaign->next_run++) < campaign->runs;)
        if (search_in_step(campaign->search, objective, run, 1,
                           campaign->points + run * campaign->search->dimension,
                           campaign->values + run) < 0)
            campaign->failed = true;
}

/* With few runs, the threads share out each generation. */
struct generation {
    const struct campaign *campaign;
    const double *points;
    size_t count;
    double *values;
};

static void evaluate_share(void *context, size_t member)
{
    const struct generation *generation = context;
    const struct benchmark *benchmark = generation->campaign->benchmark;
    struct range share =
        share_of(generation->count, 1, member, pool_size(generation->campaign->pool));
    evaluate(benchmark, generation->points + share.first * benchmark->dimension, share.count,
             generation->values + share.first);
}

static int evaluate_together(void *context, const double *points, size_t count, double *values)
{
    struct campaign *campaign = context;
    pool_run(campaign->pool, evaluate_share, &(struct generation){campaign, points, count, values});
    campaign->evaluated += count;
    progress_update(&campaign->progress, campaign->evaluated, "");
    return 0;
}

int benchmark_search(const struct benchmark *benchmark, const struct search *search,
                     struct pool *pool, size_t runs, double *points, double *values)
{
    struct campaign campaign = {benchmark, search, pool, runs, points, .values = values};
    progress_start(&campaign.progress, "evaluations", 0, runs * search->evaluations);
    /* The sphere takes less time than handing its points to another core does. */
    if (2 * runs <= pool_size(pool) && benchmark->number > 1)
        return search_in_step(search, (struct objective){evaluate_together, &campaign}, 0, runs,
                              points, values);
    pool_run(pool, take_runs, &campaign);
    return campaign.failed ? failure("out of memory") : 0;
}
