#include "kernels/network/cpu/winograd.h"

#include "kernels/common/shared.h"
#include "kernels/common/simd.h"

#define UNROLLED _Pragma("GCC unroll 6")

/*
 * The polynomials are taken at 0, P, -P, Q, -Q and infinity. These points (Vincent et al., 2017)
 * lose less to rounding than the usual 1 and 2. Each gain is one over the product of a point's
 * distances from the others.
 */
#define P 0.625f
#define Q 1.5f
#define GAIN_0 (1 / (P * P * Q * Q))
#define GAIN_P (1 / (2 * P * P * (P * P - Q * Q)))
#define GAIN_Q (1 / (2 * Q * Q * (Q * Q - P * P)))

/* B' */
SHARED void from_patch(float *m, const float *d)
{
    float even_p = d[4] - Q * Q * d[2], odd_p = P * (d[3] - Q * Q * d[1]);
    float even_q = d[4] - P * P * d[2], odd_q = Q * (d[3] - P * P * d[1]);
    m[0] = P * P * Q * Q * d[0] - (P * P + Q * Q) * d[2] + d[4];
    m[1] = even_p + odd_p;
    m[2] = even_p - odd_p;
    m[3] = even_q + odd_q;
    m[4] = even_q - odd_q;
    m[5] = P * P * Q * Q * d[1] - (P * P + Q * Q) * d[3] + d[5];
}

/* G */
SHARED void from_filter(float *m, const float *g)
{
    float even_p = GAIN_P * (g[0] + P * P * g[2]), odd_p = GAIN_P * P * g[1];
    float even_q = GAIN_Q * (g[0] + Q * Q * g[2]), odd_q = GAIN_Q * Q * g[1];
    m[0] = GAIN_0 * g[0];
    m[1] = even_p + odd_p;
    m[2] = even_p - odd_p;
    m[3] = even_q + odd_q;
    m[4] = even_q - odd_q;
    m[5] = g[2];
}

/* G' */
SHARED void to_filter(float *g, const float *m)
{
    float even_p = GAIN_P * (m[1] + m[2]), even_q = GAIN_Q * (m[3] + m[4]);
    g[0] = GAIN_0 * m[0] + even_p + even_q;
    g[1] = GAIN_P * P * (m[1] - m[2]) + GAIN_Q * Q * (m[3] - m[4]);
    g[2] = P * P * even_p + Q * Q * even_q + m[5];
}

/* A */
SHARED void from_tile(float *m, const float *y)
{
    float even_p = y[0] + P * P * y[2], odd_p = P * (y[1] + P * P * y[3]);
    float even_q = y[0] + Q * Q * y[2], odd_q = Q * (y[1] + Q * Q * y[3]);
    m[0] = y[0];
    m[1] = even_p + odd_p;
    m[2] = even_p - odd_p;
    m[3] = even_q + odd_q;
    m[4] = even_q - odd_q;
    m[5] = y[3];
}

/* A' */
SHARED void to_tile(float *y, const float *m)
{
    float even_p = m[1] + m[2], odd_p = P * (m[1] - m[2]);
    float even_q = m[3] + m[4], odd_q = Q * (m[3] - m[4]);
    y[0] = m[0] + even_p + even_q;
    y[1] = odd_p + odd_q;
    y[2] = P * P * even_p + Q * Q * even_q;
    y[3] = P * P * odd_p + Q * Q * odd_q + m[5];
}

/* Runs of channels: the points, `stride` apart, or else each at its own pointer. */
struct square {
    size_t side;
    bool strided;
    float *points;
    size_t stride;
    float *const *pointers;
    float (*partners)[PANEL]; /* if any, with which a line's values are paired as they are stored */
};

/* Each to the nearest bf16. */
SHARED float pair_of(float first, float second)
{
    return float_of_bits((bits_of_float(first) + 0x8000) >> 16 |
                         ((bits_of_float(second) + 0x8000) & 0xffff0000));
}

SHARED float *entry_of(struct square square, size_t y, size_t x, size_t channel)
{
    size_t place = y * square.side + x;
    float *run = square.strided ? square.points + place * square.stride : square.pointers[place];
    return run + channel;
}

typedef void transform(float *, const float *);

/* Goes down each column and then along each row, for a cache line of channels. */
SHARED void nest_line(transform apply, struct square to, size_t to_channel, struct square from,
                      size_t channel)
{
    float halfway[PATCH_SIDE][PATCH_SIDE][PANEL];
    for (size_t x = 0; x < from.side; x++) {
        EACH_LANE
        for (size_t lane = 0; lane < PANEL; lane++) {
            float in[PATCH_SIDE], out[PATCH_SIDE];
            UNROLLED
            for (size_t y = 0; y < from.side; y++)
                in[y] = entry_of(from, y, x, channel)[lane];
            apply(out, in);
            UNROLLED
            for (size_t y = 0; y < to.side; y++)
                halfway[y][x][lane] = out[y];
        }
    }
    for (size_t y = 0; y < to.side; y++) {
        EACH_LANE
        for (size_t lane = 0; lane < PANEL; lane++) {
            float in[PATCH_SIDE], out[PATCH_SIDE];
            UNROLLED
            for (size_t x = 0; x < from.side; x++)
                in[x] = halfway[y][x][lane];
            apply(out, in);
            UNROLLED
            for (size_t x = 0; x < to.side; x++)
                entry_of(to, y, x, to_channel)[lane] =
                    to.partners ? pair_of(to.partners[y * to.side + x][lane], out[x]) : out[x];
        }
    }
}

/* The last line steps back to end with the channels, and so makes a few of them twice. */
SHARED size_t line_at(size_t channel, size_t count)
{
    return channel + PANEL <= count ? channel : count - PANEL;
}

SHARED void nest(transform apply, struct square to, struct square from, size_t count)
{
    for (size_t i = 0; i < count; i += PANEL)
        nest_line(apply, to, line_at(i, count), from, line_at(i, count));
}

SHARED struct square of_points(float *points, size_t stride)
{
    return (struct square){PATCH_SIDE, .strided = true, points, stride};
}

SHARED struct square of_pointers(size_t side, float *const *pointers)
{
    return (struct square){side, .pointers = pointers};
}

SHARED void nest_pair(transform apply, struct square to, struct square first, struct square second,
                      size_t count)
{
    float partners[POINTS][PANEL];
    to.partners = partners;
    for (size_t i = 0; i < count; i += PANEL) {
        nest_line(apply, of_points(partners[0], PANEL), 0, first, line_at(i, count));
        nest_line(apply, to, line_at(i, count), second, line_at(i, count));
    }
}

VECTORISED void winograd_from_patch(float *points, size_t stride, float *const *pixels,
                                    size_t count)
{
    nest(from_patch, of_points(points, stride), of_pointers(PATCH_SIDE, pixels), count);
}

VECTORISED void winograd_from_filter(float *points, size_t stride, float *const *taps, size_t count)
{
    nest(from_filter, of_points(points, stride), of_pointers(FILTER_SIDE, taps), count);
}

VECTORISED void winograd_to_tile(float *const *pixels, float *points, size_t stride, size_t count)
{
    nest(to_tile, of_pointers(TILE_SIDE, pixels), of_points(points, stride), count);
}

VECTORISED void winograd_from_tile(float *points, size_t stride, float *const *pixels, size_t count)
{
    nest(from_tile, of_points(points, stride), of_pointers(TILE_SIDE, pixels), count);
}

VECTORISED void winograd_to_filter(float *const *taps, float *points, size_t stride, size_t count)
{
    nest(to_filter, of_pointers(FILTER_SIDE, taps), of_points(points, stride), count);
}

VECTORISED void winograd_from_patches(float *pairs, size_t stride, float *const *first,
                                      float *const *second, size_t count)
{
    nest_pair(from_patch, of_points(pairs, stride), of_pointers(PATCH_SIDE, first),
              of_pointers(PATCH_SIDE, second), count);
}

VECTORISED void winograd_from_tiles(float *pairs, size_t stride, float *const *first,
                                    float *const *second, size_t count)
{
    nest_pair(from_tile, of_points(pairs, stride), of_pointers(TILE_SIDE, first),
              of_pointers(TILE_SIDE, second), count);
}

VECTORISED void winograd_from_filters(float *pairs, size_t stride, float *const *first,
                                      float *const *second, size_t count)
{
    nest_pair(from_filter, of_points(pairs, stride), of_pointers(FILTER_SIDE, first),
              of_pointers(FILTER_SIDE, second), count);
}

VECTORISED void winograd_pair_channels(float *restrict result, const float *restrict pairs,
                                       size_t stride, size_t count)
{
    size_t half = count / 2;
    for (size_t point = 0; point < POINTS; point++, result += stride, pairs += stride) {
        EACH_LANE
        for (size_t i = 0; i < half; i++) {
            uint32_t low = bits_of_float(pairs[i]), high = bits_of_float(pairs[half + i]);
            result[i] = float_of_bits((low & 0xffff) | high << 16);
            result[half + i] = float_of_bits(low >> 16 | (high & 0xffff0000));
        }
    }
}
