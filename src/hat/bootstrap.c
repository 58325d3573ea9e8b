#include "hat/bootstrap.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "hat/sources.h"

/* Between the threads' parts, so that no two share a cache line. */
enum { PADDING = 8 };

int bootstrap_create(struct bootstrap *bootstrap, const struct bootstrap_options *options,
                     const struct estimator *estimator, struct pool *pool)
{
    *bootstrap = (struct bootstrap){.options = options, .estimator = estimator, .pool = pool};
    struct arena *arena = &bootstrap->arena;
    size_t pairs = estimator->pair_count, parts = pool_size(pool) * (pairs + PADDING);
    bootstrap->drawn = arena_allocate(arena, parts, sizeof *bootstrap->drawn);
    bootstrap->pair_variances = arena_allocate(arena, parts, sizeof(double));
    bootstrap->variances = arena_allocate(arena, parts, sizeof(double));
    bootstrap->estimates =
        arena_allocate(arena, estimator->results.count * options->resamples, sizeof(double));
    if (arena->failed || RESERVE(bootstrap->totals, bootstrap->capacity, pairs) < 0)
        return -1;
    memset(bootstrap->totals, 0, pairs * sizeof *bootstrap->totals);
    return 0;
}

void bootstrap_free(struct bootstrap *bootstrap)
{
    free(bootstrap->totals);
    arena_free(&bootstrap->arena);
    *bootstrap = (struct bootstrap){0};
}

int bootstrap_add(struct bootstrap *bootstrap, const struct tally *row)
{
    size_t pairs = bootstrap->estimator->pair_count, end = (bootstrap->rows + 1) * pairs;
    if (end > MOST_HELD)
        return failure("past the limit of %d for pairs times rows in a bootstrap", MOST_HELD);
    if (RESERVE(bootstrap->totals, bootstrap->capacity, end + pairs) < 0)
        return -1;
    struct tally *after = bootstrap->totals + end, *before = after - pairs;
    bool full = true;
    for (size_t i = 0; i < pairs; i++) {
        after[i] = (struct tally){before[i].count + row[i].count, before[i].sum + row[i].sum,
                                  before[i].squares + row[i].squares};
        full &= row[i].count > 0;
    }
    bootstrap->rows++;
    bootstrap->full_rows += full;
    return 0;
}

void bootstrap_clear(struct bootstrap *bootstrap)
{
    bootstrap->rows = bootstrap->full_rows = 0;
}

/*
 * The usual cube root gives the best estimate of the spread, but intervals that are too short for
 * correlated rows. What longer blocks cost, in being few, widening() makes up for.
 */
size_t bootstrap_block(const struct bootstrap_options *options, size_t rows)
{
    if (options->block)
        return options->block;
    return larger(smaller((size_t)sqrt((double)rows), rows / LEAST_BLOCKS), 1);
}

static void add_rows(struct tally *drawn, const struct bootstrap *bootstrap, size_t first,
                     size_t end)
{
    size_t pairs = bootstrap->estimator->pair_count;
    const struct tally *before = bootstrap->totals + first * pairs;
    const struct tally *after = bootstrap->totals + end * pairs;
    for (size_t i = 0; i < pairs; i++) {
        drawn[i].count += after[i].count - before[i].count;
        drawn[i].sum += after[i].sum - before[i].sum;
        drawn[i].squares += after[i].squares - before[i].squares;
    }
}

static void draw(struct tally *drawn, const struct bootstrap *bootstrap, size_t block,
                 size_t resample)
{
    size_t rows = bootstrap->rows;
    uint64_t key = random_bits(bootstrap->options->seed, resample);
    memset(drawn, 0, bootstrap->estimator->pair_count * sizeof *drawn);
    for (size_t taken = 0; taken < rows; taken += block) {
        size_t first = random_bits(key, taken) % rows, end = first + smaller(block, rows - taken);
        add_rows(drawn, bootstrap, first, smaller(end, rows));
        if (end > rows)
            add_rows(drawn, bootstrap, 0, end - rows);
    }
}

static double variance_of(struct tally tally, bool centred)
{
    if (!centred)
        return tally.squares / tally.count;
    return sample_variance((struct spread){tally.count, 0, tally.sum, tally.squares});
}

struct resampling {
    const struct bootstrap *bootstrap;
    size_t block;
    bool centred;
};

static void resample(void *context, size_t member)
{
    const struct resampling *job = context;
    const struct bootstrap *bootstrap = job->bootstrap;
    const struct estimator *estimator = bootstrap->estimator;
    size_t count = bootstrap->options->resamples;
    size_t part = member * (estimator->pair_count + PADDING);
    struct tally *drawn = bootstrap->drawn + part;
    double *pair_variances = bootstrap->pair_variances + part;
    double *variances = bootstrap->variances + part;
    struct range own = share_of(count, 1, member, pool_size(bootstrap->pool));
    for (size_t place = own.first; place < own.first + own.count; place++) {
        draw(drawn, bootstrap, job->block, place);
        for (size_t i = 0; i < estimator->pair_count; i++)
            pair_variances[i] = variance_of(drawn[i], job->centred);
        estimate_variances(estimator, pair_variances, variances);
        for (size_t i = 0; i < estimator->results.count; i++)
            bootstrap->estimates[i * count + place] = variances[i];
    }
}

/* The distance from its mean within which a normal variable lies with this chance. */
static double normal_reach(double chance)
{
    double reach = 0;
    for (int bit = 3; bit > -50; bit--)
        if (erf((reach + ldexp(1, bit)) / M_SQRT2) < chance)
            reach += ldexp(1, bit);
    return reach;
}

/*
 * Percentiles take the spread of a few blocks as if it were known, and with the wrong divisor.
 * This is the ratio of Student's interval to that one, with his quantile by Fisher's expansion.
 */
static double widening(double confidence, double blocks)
{
    double square = pow(normal_reach(confidence), 2), freedom = blocks - 1;
    double student = 1 + (square + 1) / (4 * freedom) +
                     (5 * square * square + 16 * square + 3) / (96 * freedom * freedom);
    return student * sqrt(blocks / freedom);
}

static int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1);
    size_t below = smaller((size_t)place, count - 2);
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

/* A resample that drew little but gaps has no estimate, and is passed over. */
static struct interval percentiles(double *estimates, size_t count, double confidence)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(estimates[i]))
            estimates[kept++] = estimates[i];
    if (kept <= count / 2)
        return (struct interval){NAN, NAN};
    qsort(estimates, kept, sizeof *estimates, compare_doubles);
    return (struct interval){quantile(estimates, kept, (1 - confidence) / 2),
                             quantile(estimates, kept, (1 + confidence) / 2)};
}

bool bootstrap_intervals(struct bootstrap *bootstrap, size_t block, bool centred,
                         const double *variances, struct interval *intervals)
{
    const struct bootstrap_options *options = bootstrap->options;
    size_t results = bootstrap->estimator->results.count;
    double blocks = (double)bootstrap->full_rows / (double)block;
    if (blocks < LEAST_BLOCKS) {
        for (size_t i = 0; i < results; i++)
            intervals[i] = (struct interval){NAN, NAN};
        return false;
    }
    pool_run(bootstrap->pool, resample, &(struct resampling){bootstrap, block, centred});
    double factor = widening(options->confidence, blocks);
    for (size_t i = 0; i < results; i++) {
        struct interval plain = percentiles(bootstrap->estimates + i * options->resamples,
                                            options->resamples, options->confidence);
        intervals[i] = (struct interval){variances[i] + factor * (plain.low - variances[i]),
                                         variances[i] + factor * (plain.high - variances[i])};
    }
    return true;
}
