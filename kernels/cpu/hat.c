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

SHARED void add_gappy_term(double *count, double *squares, double term)
{
    *count += isnan(term) ? 0.0 : 1.0;
    *squares += isnan(term) ? 0 : term * term;
}

SHARED struct allan_sum gappy_terms(struct phase phase, size_t stride, size_t count)
{
    double counts[LANES] = {0}, squares[LANES] = {0};
    struct allan_sum rest = {0};
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        for (size_t i = 0; i < LANES; i++)
            add_gappy_term(&counts[i], &squares[i], gappy_second_difference(phase, at + i, stride));
    for (; at < count; at++)
        add_gappy_term(&rest.count, &rest.squares, gappy_second_difference(phase, at, stride));
    return (struct allan_sum){add_lanes(counts) + rest.count, add_lanes(squares) + rest.squares};
}

VECTORISED struct allan_sum allan_terms(struct phase phase, size_t stride, size_t first,
                                        size_t count)
{
    if (!phase.breaks)
        return whole_terms(phase.values + first, stride, count);
    return gappy_terms((struct phase){phase.values + first, phase.breaks + first}, stride, count);
}
