#include "kernels/network/cpu/channels.h"

#include "kernels/common/shared.h"

enum { ROWS_AT_ONCE = 4 };

SHARED void add_rows_at_once(size_t rows, double *restrict sums, double *restrict products,
                             const float *a, const float *b, struct grid grid)
{
    for (size_t i = 0; i < grid.columns; i++) {
        double sum = sums[i], product = products[i];
        for (size_t at = i, r = 0; r < rows; r++, at += grid.stride) {
            sum += a[at];
            product += (double)a[at] * b[at];
        }
        sums[i] = sum;
        products[i] = product;
    }
}

VECTORISED void add_channel_sums(double *sums, double *products, const float *a, const float *b,
                                 struct grid grid)
{
    size_t r = 0;
    for (; r + ROWS_AT_ONCE <= grid.rows; r += ROWS_AT_ONCE)
        add_rows_at_once(ROWS_AT_ONCE, sums, products, a + r * grid.stride, b + r * grid.stride,
                         grid);
    for (; r < grid.rows; r++)
        add_rows_at_once(1, sums, products, a + r * grid.stride, b + r * grid.stride, grid);
}

VECTORISED void channels_map(float *restrict to, const float *from, struct channel_map map,
                             struct grid grid)
{
    for (size_t r = 0; r < grid.rows; r++, to += grid.stride, from += grid.stride)
        for (size_t i = 0; i < grid.columns; i++)
            to[i] = (from[i] - map.centre[i]) * map.gain[i] + map.offset[i];
}

VECTORISED void channels_mix(float *restrict to, const float *from, struct channel_map map,
                             const float *other, const float *other_gain, struct grid grid)
{
    for (size_t r = 0, at = 0; r < grid.rows; r++, at += grid.stride)
        for (size_t i = 0; i < grid.columns; i++)
            to[at + i] = (from[at + i] - map.centre[i]) * map.gain[i] + map.offset[i] +
                         other[at + i] * other_gain[i];
}
