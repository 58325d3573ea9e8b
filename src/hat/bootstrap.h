/*
 * Intervals by the circular block bootstrap of Politis and Romano. Whole blocks of rows are drawn,
 * and the same ones for every pair, so that what ties neighbours or pairs together is kept.
 *
 * Rows are held as running sums, which makes a block of any length cost one subtraction. Each
 * draw is a function of the seed, the resample and its place there, whichever thread makes it.
 *
 * A bootstrap borrows its options, estimator and pool, and owns the rest.
 */
#ifndef HAT_BOOTSTRAP_H
#define HAT_BOOTSTRAP_H

#include "base/memory.h"
#include "base/pool.h"
#include "hat/estimator.h"

enum { LEAST_BLOCKS = 8 };

struct bootstrap_options {
    size_t resamples; /* 0 for no intervals */
    size_t block;     /* in rows; 0 for one that suits their number */
    size_t seed;
    double confidence;
};

/* The samples of a pair in some rows, as distances from one origin. */
struct tally {
    double count, sum, squares;
};

struct interval {
    double low, high;
};

struct bootstrap {
    const struct bootstrap_options *options;
    const struct estimator *estimator;
    struct pool *pool;

    struct tally *totals; /* for each pair, of the rows before each row, and then of all */
    size_t rows, full_rows, capacity; /* a row is full where every pair has a sample */

    struct arena arena;
    struct tally *drawn; /* these three have a part for each thread */
    double *pair_variances, *variances;
    double *estimates; /* results by resamples */
};

/* Free it even on failure. */
int bootstrap_create(struct bootstrap *bootstrap, const struct bootstrap_options *options,
                     const struct estimator *estimator, struct pool *pool);
void bootstrap_free(struct bootstrap *bootstrap);

/* `row` has a tally for each pair. */
int bootstrap_add(struct bootstrap *bootstrap, const struct tally *row);
void bootstrap_clear(struct bootstrap *bootstrap);

/* The length of block for so many rows. */
size_t bootstrap_block(const struct bootstrap_options *options, size_t rows);
/*
 * An interval around each of the estimator's `variances`. A pair's variance is about its mean if
 * `centred`, and else its mean square. False, with NaNs, where the rows make too few blocks.
 */
bool bootstrap_intervals(struct bootstrap *bootstrap, size_t block, bool centred,
                         const double *variances, struct interval *intervals);

#endif
