/*
 * The sums behind the three-cornered hat, which are all over the difference of two sources.
 * NaN is a gap. Nothing here owns an array.
 */
#ifndef HAT_PAIRS_H
#define HAT_PAIRS_H

#include "kernels/common/shared.h"

struct pair {
    uint32_t first, second;
};

/*
 * Of some differences, as distances from a centre among them. Those distances are as small as the
 * noise, however large the offset, so nothing cancels. The centre need not be the very mean, which
 * a double could not hold: `sum` keeps the rest. An empty spread is all zeros.
 */
struct spread {
    double count; /* a double, which it is exactly, so as to share a vector */
    double centre, sum, squares;
};

SHARED struct spread spread_with(struct spread spread, double difference)
{
    int gap = isnan(difference);
    spread.centre = spread.count > 0 || gap ? spread.centre : difference;
    double distance = gap ? 0 : difference - spread.centre;
    spread.count += gap ? 0.0 : 1.0;
    spread.sum += distance;
    spread.squares += distance * distance;
    return spread;
}

/* The same differences, from another centre. */
SHARED struct spread spread_about(struct spread spread, double centre)
{
    double shift = centre - spread.centre, sum = spread.sum - spread.count * shift;
    struct spread moved = {spread.count, centre, sum, spread.squares - shift * (spread.sum + sum)};
    return moved;
}

/* A block's squares are summed apart from the earlier ones, which would round them away. */
SHARED struct spread spread_resumed(struct spread earlier)
{
    earlier.squares = 0;
    return earlier;
}

/* Ends a block. The centre moves to the mean, in case the first difference was an outlier. */
SHARED struct spread spread_settled(struct spread spread, struct spread earlier)
{
    spread =
        spread_about(spread, spread.centre + (spread.count > 0 ? spread.sum / spread.count : 0));
    spread.squares += earlier.squares;
    return spread;
}

SHARED struct spread spread_merged(struct spread first, struct spread second)
{
    if (first.count == 0 || second.count == 0)
        return first.count == 0 ? second : first;
    double count = first.count + second.count;
    double centre = first.centre + (second.centre - first.centre) * (second.count / count);
    first = spread_about(first, centre);
    second = spread_about(second, centre);
    struct spread both = {count, centre, first.sum + second.sum, first.squares + second.squares};
    return both;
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

SHARED struct allan_sum allan_sum_of(struct allan_sum first, struct allan_sum second)
{
    struct allan_sum sum = {first.count + second.count, first.squares + second.squares};
    return sum;
}

/*
 * Compilers make an addition of 2 * x but not of -2 * x, and a CPU's adders are the busier units.
 */
SHARED double bend(double before, double centre, double after)
{
    return after + -2 * centre + before;
}

SHARED double second_difference(const double *values, size_t at, size_t stride)
{
    return bend(values[at], values[at + stride], values[at + 2 * stride]);
}

/* NaN where a gap spoils it. The phase must have its `breaks`. */
SHARED double gappy_second_difference(struct phase phase, size_t at, size_t stride)
{
    double spoiler = phase.breaks[at + 2 * stride] == phase.breaks[at] ? 0 : NAN;
    return second_difference(phase.values, at, stride) + spoiler;
}

SHARED double allan_term(struct phase phase, size_t at, size_t stride)
{
    return phase.breaks ? gappy_second_difference(phase, at, stride)
                        : second_difference(phase.values, at, stride);
}

#endif
