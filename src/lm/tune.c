/*
 * The held-out words are looked up once. A trial is then arithmetic on their evidence, which lies
 * in flat arrays: one for each number of orders, so that the loop over orders is never
 * mispredicted.
 */
#include "lm/tune.h"

#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "base/progress.h"
#include "evolve/search.h"

enum { EVALUATIONS_PER_PARAMETER = 100 };

/* A product above this can take any one probability more without underflow. */
static const double least_product = 1e-100;

struct trials {
    struct smoothing smoothing; /* whose parameters each trial replaces */
    struct buffer evidence[MOST_ORDER + 1];
    size_t scored;
    double uniform;

    struct pool *pool;
    struct progress progress;
    size_t done;

    /* The generation in hand. */
    const double *points;
    size_t count;
    double *values;
};

static int gather(struct trials *trials, const struct counts *counts, const struct sentences *text)
{
    struct history history = {0};
    for (size_t i = 0; i < text->token_count; i++) {
        struct evidence evidence[MOST_ORDER];
        size_t orders = counts_advance(counts, &history, text->tokens[i], evidence);
        if (buffer_append(&trials->evidence[orders], evidence, orders * sizeof *evidence) < 0)
            return -1;
        trials->scored += orders > 0;
    }
    return 0;
}

static double cross_entropy(const struct trials *trials, const double *parameters)
{
    struct smoothing smoothing = trials->smoothing;
    memcpy(smoothing.parameter, parameters,
           smoothing_parameter_count(&smoothing) * sizeof *parameters);
    struct rule rules[MOST_ORDER];
    smoothing_rules(&smoothing, rules);

    /* One logarithm serves dozens of words. */
    double log_sum = 0, product = 1;
    for (size_t orders = 1; orders <= smoothing.order; orders++) {
        const struct evidence *evidence = (const struct evidence *)trials->evidence[orders].bytes;
        size_t count = trials->evidence[orders].size / sizeof *evidence;
        for (size_t i = 0; i < count; i += orders) {
            product *= rules_apply(rules, &evidence[i], orders, trials->uniform);
            if (product < least_product) {
                log_sum += log(product);
                product = 1;
            }
        }
    }
    return -(log_sum + log(product)) / (double)trials->scored;
}

static void evaluate_share(void *context, size_t member)
{
    const struct trials *trials = context;
    size_t dimension = smoothing_parameter_count(&trials->smoothing);
    struct range share = share_of(trials->count, 1, member, pool_size(trials->pool));
    for (size_t i = share.first; i < share.first + share.count; i++)
        trials->values[i] = cross_entropy(trials, trials->points + i * dimension);
}

static int evaluate(void *context, const double *points, size_t count, double *values)
{
    struct trials *trials = context;
    trials->points = points;
    trials->count = count;
    trials->values = values;
    pool_run(trials->pool, evaluate_share, trials);
    trials->done += count;
    progress_update(&trials->progress, trials->done, "");
    return 0;
}

/* A parameter on which a short text has no bearing is left anywhere by the search: put it back. */
static void restore_idle(const struct trials *trials, double *best, double value)
{
    for (size_t i = 0; i < smoothing_parameter_count(&trials->smoothing); i++) {
        double found = best[i];
        best[i] = trials->smoothing.parameter[i];
        if (cross_entropy(trials, best) != value)
            best[i] = found;
    }
}

static int find_best(struct trials *trials, const struct tuning *tuning, double *best)
{
    size_t dimension = smoothing_parameter_count(&trials->smoothing);
    double lower[MOST_PARAMETERS], upper[MOST_PARAMETERS], value;
    for (size_t i = 0; i < dimension; i++) {
        struct bounds bounds = smoothing_bounds(&trials->smoothing, i);
        lower[i] = bounds.least;
        upper[i] = bounds.most;
    }
    struct search search = {
        .algorithm = SEARCH_LSHADE,
        .dimension = dimension,
        .lower = lower,
        .upper = upper,
        .start = trials->smoothing.parameter,
        .evaluations =
            tuning->evaluations ? tuning->evaluations : EVALUATIONS_PER_PARAMETER * dimension,
        .seed = tuning->seed,
    };
    progress_start(&trials->progress, "trials", 0, search.evaluations);
    int result = search_in_step(&search, (struct objective){evaluate, trials}, 0, 1, best, &value);
    progress_clear();
    if (result == 0)
        restore_idle(trials, best, value);
    return result;
}

int tune(struct smoothing *smoothing, const struct counts *counts, const struct sentences *text,
         const struct tuning *tuning)
{
    struct trials trials = {.smoothing = *smoothing,
                            .uniform = 1.0 / (double)counts_outcomes(counts),
                            .pool = pool_create(tuning->threads)};
    int result = trials.pool ? gather(&trials, counts, text) : -1;
    if (result == 0)
        result = find_best(&trials, tuning, smoothing->parameter);
    pool_destroy(trials.pool);
    for (size_t i = 0; i < COUNT_OF(trials.evidence); i++)
        buffer_free(&trials.evidence[i]);
    return result;
}
