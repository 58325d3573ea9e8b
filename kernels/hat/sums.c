#include "kernels/hat/sums.h"

/* A field to an array, so that a vector holds the same field of several columns. */
struct spread_columns {
    double count[SPREAD_COLUMNS], centre[SPREAD_COLUMNS];
    double sum[SPREAD_COLUMNS], squares[SPREAD_COLUMNS];
};

SHARED struct spread get_column(const struct spread_columns *all, size_t i)
{
    return (struct spread){all->count[i], all->centre[i], all->sum[i], all->squares[i]};
}

SHARED void put_column(struct spread_columns *all, size_t i, struct spread spread)
{
    all->count[i] = spread.count;
    all->centre[i] = spread.centre;
    all->sum[i] = spread.sum;
    all->squares[i] = spread.squares;
}

VECTORISED void spreads_add(struct spread *spreads, const double *first, const double *second,
                            struct grid grid)
{
    struct spread_columns all;
    for (size_t i = 0; i < grid.columns; i++)
        put_column(&all, i, spread_resumed(spreads[i]));
    for (size_t r = 0; r < grid.rows; r++, first += grid.stride, second += grid.stride)
        for (size_t i = 0; i < grid.columns; i++)
            put_column(&all, i, spread_with(get_column(&all, i), first[i] - second[i]));
    for (size_t i = 0; i < grid.columns; i++)
        spreads[i] = spread_settled(get_column(&all, i), spreads[i]);
}

SHARED double add_lanes(double *lanes)
{
#pragma GCC unroll 4
    for (size_t half = LANES / 2; half > 0; half /= 2)
        for (size_t i = 0; i < half; i++)
            lanes[i] += lanes[i + half];
    return lanes[0];
}

SHARED struct allan_sum whole_terms(const double *values, size_t stride, size_t count)
{
    double squares[LANES] = {0}, rest = 0;
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        for (size_t i = 0; i < LANES; i++) {
            double term = second_difference(values, at + i, stride);
            squares[i] += term * term;
        }
    }
    for (; at < count; at++) {
        double term = second_difference(values, at, stride);
        rest += term * term;
    }
    return (struct allan_sum){(double)count, add_lanes(squares) + rest};
}

/* In two passes over a few terms at a time, since the compiler vectorises each but not both. */
SHARED struct allan_sum gappy_terms(struct phase phase, size_t stride, size_t count)
{
    enum { AT_ONCE = 16 * LANES };
    double squares[LANES] = {0};
    size_t gaps = 0;
    for (size_t first = 0; first < count; first += AT_ONCE) {
        double terms[AT_ONCE + LANES];
        size_t length = count - first < AT_ONCE ? count - first : AT_ONCE;
        for (size_t i = 0; i < length; i++) {
            double term = gappy_second_difference(phase, first + i, stride);
            gaps += isnan(term) ? 1 : 0;
            terms[i] = isnan(term) ? 0 : term;
        }
        memset(terms + length, 0, LANES * sizeof *terms);
        for (size_t at = 0; at < length; at += LANES)
            for (size_t i = 0; i < LANES; i++)
                squares[i] += terms[at + i] * terms[at + i];
    }
    return (struct allan_sum){(double)(count - gaps), add_lanes(squares)};
}

VECTORISED struct allan_sum allan_terms(struct phase phase, size_t stride, size_t first,
                                        size_t count)
{
    if (!phase.breaks)
        return whole_terms(phase.values + first, stride, count);
    return gappy_terms((struct phase){phase.values + first, phase.breaks + first}, stride, count);
}
