#include "kernels/network/cpu/channels.h"

VECTORISED void channel_sums(double *restrict sums, double *restrict products, const float *a,
                             const float *b, struct grid grid)
{
    for (size_t i = 0; i < grid.columns; i++)
        sums[i] = products[i] = 0;
    for (size_t r = 0; r < grid.rows; r++, a += grid.stride, b += grid.stride) {
        for (size_t i = 0; i < grid.columns; i++) {
            sums[i] += a[i];
            products[i] += (double)a[i] * b[i];
        }
    }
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
