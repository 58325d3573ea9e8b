#include "kernels/network/cpu/channels.h"

#include "kernels/common/shared.h"

/* A strip of channels keeps its sums in registers, down a band of rows that fits the first cache.
 */
enum { BAND_VALUES = 2048, LEAST_BAND = 4 };

SHARED void add_strip(size_t width, double *sums, double *products, const float *a, const float *b,
                      struct grid band)
{
    double sum[LANES], product[LANES];
    memcpy(sum, sums, width * sizeof *sum);
    memcpy(product, products, width * sizeof *product);
    for (size_t r = 0; r < band.rows; r++, a += band.stride, b += band.stride) {
        EACH_LANE
        for (size_t i = 0; i < width; i++) {
            sum[i] += a[i];
            product[i] += (double)a[i] * b[i];
        }
    }
    memcpy(sums, sum, width * sizeof *sum);
    memcpy(products, product, width * sizeof *product);
}

VECTORISED void add_channel_sums(double *sums, double *products, const float *a, const float *b,
                                 struct grid grid)
{
    struct grid band = {LEAST_BAND + BAND_VALUES / grid.stride, grid.columns, grid.stride};
    for (size_t row = 0; row < grid.rows; row += band.rows) {
        size_t i = 0, at = row * grid.stride;
        band.rows = row + band.rows < grid.rows ? band.rows : grid.rows - row;
        for (; i + LANES <= grid.columns; i += LANES)
            add_strip(LANES, sums + i, products + i, a + at + i, b + at + i, band);
        if (i < grid.columns)
            add_strip(grid.columns - i, sums + i, products + i, a + at + i, b + at + i, band);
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
