#include "cpu/hat.h"

VECTORISED void spreads_add(struct spreads spreads, const double *first, const double *second,
                            struct grid grid)
{
    double count[SPREAD_COLUMNS], centre[SPREAD_COLUMNS];
    double sum[SPREAD_COLUMNS], squares[SPREAD_COLUMNS];
    for (size_t i = 0; i < grid.columns; i++) {
        count[i] = spreads.count[i];
        centre[i] = spreads.mean[i];
        sum[i] = squares[i] = 0;
    }
    for (size_t r = 0; r < grid.rows; r++, first += grid.stride, second += grid.stride) {
        for (size_t i = 0; i < grid.columns; i++) {
            double difference = first[i] - second[i];
            centre[i] = count[i] > 0 ? centre[i] : difference;
            double distance = isnan(difference) ? 0 : difference - centre[i];
            count[i] += isnan(difference) ? 0.0 : 1.0;
            sum[i] += distance;
            squares[i] += distance * distance;
        }
    }
    for (size_t i = 0; i < grid.columns; i++) {
        struct spread spread = spread_settle(count[i], centre[i], sum[i], squares[i]);
        spreads.count[i] = spread.count;
        spreads.mean[i] = spread.mean;
        spreads.squares[i] += spread.squares;
    }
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
