/*
 * The sums behind the three-cornered hat, which are all over the difference of two sources.
 * NaN is a gap. Nothing here owns an array.
 */
#ifndef COMMON_HAT_H
#define COMMON_HAT_H

#include "common/shared.h"

struct pair {
    uint32_t first, second;
};

/* Of some differences. Counts are doubles, which they are exactly, so as to share a vector. */
struct spread {
    double count, mean;
    double squares; /* the sum of squared distances from the mean */
};

/* The same for many elements. */
struct spreads {
    double *count, *mean, *squares;
};

/*
 * Takes in values that were summed as distances from the mean so far, or from the first of them.
 * Those distances are as small as the noise, however large the offset, so nothing cancels.
 */
SHARED struct spread spread_settle(double count, double centre, double sum, double squares)
{
    double shift = count > 0 ? sum / count : 0;
    struct spread spread = {count, count > 0 ? centre + shift : 0, squares - shift * sum};
    return spread;
}

/* The phase of one clock against another. */
struct phase {
    const double *values;
    /*
     * A gap in frequencies loses the phase from there on. This counts such gaps up to each point,
     * and a term stands only if it spans none. NULL where the pair has no gap of either kind.
     */
    const double *breaks;
};

/* The terms of an Allan variance. */
struct allan_sum {
    double count, squares;
};

/* Compilers make an addition of 2 * x but not of -2 * x, and the adders are the busier units. */
SHARED double second_difference(const double *values, size_t at, size_t stride)
{
    return values[at + 2 * stride] + -2 * values[at + stride] + values[at];
}

/* NaN where a gap spoils it. The phase must have its `breaks`. */
SHARED double gappy_second_difference(struct phase phase, size_t at, size_t stride)
{
    double spoiler = phase.breaks[at + 2 * stride] == phase.breaks[at] ? 0 : NAN;
    return second_difference(phase.values, at, stride) + spoiler;
}

#endif
