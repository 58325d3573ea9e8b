/*
 * Windows on images: patches for a convolution, and max pooling. Channels are innermost. The
 * caller owns every array.
 */
#ifndef NETWORK_CPU_WINDOWS_H
#define NETWORK_CPU_WINDOWS_H

#include <stdint.h>

#include "kernels/common/simd.h"

/* Values are moved a whole vector at a time, so both arrays need this many to spare. */
enum { PATCH_SLACK = 8 };

/*
 * A patch is a grid in images that have a border of zeros, and begins at one of `corners`.
 * Patches lie end to end, as the rows of a matrix.
 */
void patches_copy(float *patches, const float *images, const uint32_t *corners, size_t count,
                  struct grid patch);
void patches_add_back(const float *patches, float *images, const uint32_t *corners, size_t count,
                      struct grid patch);

/* `count` windows, `advance` values apart. In each, `size` rows of `size` pixels. */
struct pooling {
    size_t count, advance;
    size_t size, channels, row_stride;
};

/* `argmax` receives each value's place in its window: the first of the largest. */
void pool_forward(float *pooled, uint8_t *argmax, const float *values, struct pooling pooling);
/* Writes every value of every window. */
void pool_backward(const float *pooled, const uint8_t *argmax, float *values,
                   struct pooling pooling);

#endif
