/*
 * Windows on images: patches for a convolution, and pooling. Channels are innermost. The
 * caller owns every array.
 */
#ifndef NETWORK_CPU_WINDOWS_H
#define NETWORK_CPU_WINDOWS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/common/simd.h"
#include "kernels/network/window.h"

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

/* Any pooling of one image. The padding has no part in a maximum, and an average has none. */
struct image_pooling {
    struct window window;
    size_t height, width, channels, pooled_height, pooled_width;
    bool averages;
};

/* What the first of the two below notes for the second. */
size_t argmax_bytes(const struct image_pooling *pooling);
void pool_image(float *pooled, void *argmax, const float *image,
                const struct image_pooling *pooling);
/* Writes every value of the image. */
void unpool_image(const float *pooled, const void *argmax, float *image,
                  const struct image_pooling *pooling);

#endif
