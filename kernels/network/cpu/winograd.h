/*
 * The transforms of Winograd's F(4 x 4, 3 x 3), as in Lavin and Gray (2016). A tile of 4 by 4
 * outputs takes one multiplication at each of 36 points, where its 16 windows have 144 taps:
 *
 *     outputs = A' [(G filter G') * (B' patch B)] A
 *
 * Each function works on `count` channels at once, PANEL or more. A square of pixels or taps is
 * given by a pointer to each, row by row; points lie `stride` apart. The caller owns every array.
 */
#ifndef NETWORK_CPU_WINOGRAD_H
#define NETWORK_CPU_WINOGRAD_H

#include "kernels/network/cpu/indirect.h"

enum { FILTER_SIDE = 3, TILE_SIDE = 4, PATCH_SIDE = TILE_SIDE + FILTER_SIDE - 1 };
enum { TAPS = FILTER_SIDE * FILTER_SIDE, POINTS = PATCH_SIDE * PATCH_SIDE };

void winograd_from_patch(float *points, size_t stride, float *const *pixels, size_t count);
void winograd_from_filter(float *points, size_t stride, float *const *taps, size_t count);
void winograd_to_tile(float *const *pixels, float *points, size_t stride, size_t count);

/* The transposes of the last two, which gradients pass through. */
void winograd_from_tile(float *points, size_t stride, float *const *pixels, size_t count);
void winograd_to_filter(float *const *taps, float *points, size_t stride, size_t count);

/*
 * For products in bf16, which take their terms two at a time. These transform two squares, round
 * the points, and store each of the first's with the second's as one value.
 */
void winograd_from_patches(float *pairs, size_t stride, float *const *first, float *const *second,
                           size_t count);
void winograd_from_tiles(float *pairs, size_t stride, float *const *first, float *const *second,
                         size_t count);
void winograd_from_filters(float *pairs, size_t stride, float *const *first, float *const *second,
                           size_t count);
/*
 * From pairs of squares to pairs of channels, half of an even `count` apart. At each point the
 * first square's pairs come before the second's.
 */
void winograd_pair_channels(float *restrict result, const float *restrict pairs, size_t stride,
                            size_t count);

#endif
