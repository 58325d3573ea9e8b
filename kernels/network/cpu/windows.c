#include "kernels/network/cpu/windows.h"

#include "kernels/common/shared.h"

typedef float piece
    __attribute__((vector_size(PATCH_SLACK * sizeof(float)), aligned(4), may_alias));

/* What a run's last piece spills is overwritten by the next run. */
VECTORISED void patches_copy(float *patches, const float *images, const uint32_t *corners,
                             size_t count, struct grid patch)
{
    for (size_t p = 0; p < count; p++) {
        const float *run = images + corners[p];
        for (size_t r = 0; r < patch.rows; r++, run += patch.stride, patches += patch.columns) {
            size_t i = 0;
            do {
                piece values = *(const piece *)(run + i);
                __asm__("" ::: "memory"); /* or the loop becomes a call to memmove() */
                *(piece *)(patches + i) = values;
            } while ((i += PATCH_SLACK) < patch.columns);
        }
    }
}

VECTORISED void patches_add_back(const float *restrict patches, float *restrict images,
                                 const uint32_t *corners, size_t count, struct grid patch)
{
    for (size_t p = 0; p < count; p++) {
        float *run = images + corners[p];
        for (size_t r = 0; r < patch.rows; r++, run += patch.stride, patches += patch.columns)
            for (size_t i = 0; i < patch.columns; i++)
                run[i] += patches[i];
    }
}

/* Inlined for the common window too, whose loops then unroll and leave channels to vectorise. */
SHARED void pool_forward_as(size_t size, float *restrict pooled, uint8_t *restrict argmax,
                            const float *restrict values, struct pooling pooling)
{
    size_t channels = pooling.channels;
    for (size_t w = 0; w < pooling.count; w++, values += pooling.advance) {
        for (size_t i = 0; i < channels; i++) {
            float most = values[i];
            int32_t choice = 0;
            for (size_t place = 1; place < size * size; place++) {
                float value =
                    values[place / size * pooling.row_stride + place % size * channels + i];
                choice = value > most ? (int32_t)place : choice;
                most = value > most ? value : most;
            }
            pooled[w * channels + i] = most;
            argmax[w * channels + i] = (uint8_t)choice;
        }
    }
}

VECTORISED void pool_forward(float *pooled, uint8_t *argmax, const float *values,
                             struct pooling pooling)
{
    if (pooling.size == 2)
        pool_forward_as(2, pooled, argmax, values, pooling);
    else
        pool_forward_as(pooling.size, pooled, argmax, values, pooling);
}

VECTORISED void pool_backward(const float *restrict pooled, const uint8_t *restrict argmax,
                              float *restrict values, struct pooling pooling)
{
    size_t channels = pooling.channels;
    for (size_t w = 0; w < pooling.count; w++, pooled += channels, argmax += channels) {
        uint8_t place = 0;
        for (size_t y = 0; y < pooling.size; y++) {
            for (size_t x = 0; x < pooling.size; x++, place++) {
                float *pixel = values + w * pooling.advance + y * pooling.row_stride + x * channels;
                for (size_t i = 0; i < channels; i++) {
                    float gradient = pooled[i];
                    pixel[i] = argmax[i] == place ? gradient : 0;
                }
            }
        }
    }
}

/* Windows that lie side by side are pooled a line at a time, with a byte for each argmax. */
static bool is_tiled_max(const struct image_pooling *pooling)
{
    struct window window = pooling->window;
    return !pooling->averages && window.height == window.stride && window.width == window.stride &&
           window.pad == 0 && window_taps(window) <= UINT8_MAX + 1;
}

static struct pooling line_of(const struct image_pooling *pooling)
{
    size_t side = pooling->window.stride, channels = pooling->channels;
    return (struct pooling){pooling->pooled_width, side * channels, side, channels,
                            pooling->width * channels};
}

size_t argmax_bytes(const struct image_pooling *pooling)
{
    size_t each = pooling->averages ? 0 : is_tiled_max(pooling) ? 1 : sizeof(uint32_t);
    return each * pooling->pooled_height * pooling->pooled_width * pooling->channels;
}

SHARED struct overlap overlap_at(const struct image_pooling *pooling, size_t pixel)
{
    return window_overlap(pooling->window, pixel / pooling->pooled_width,
                          pixel % pooling->pooled_width, pooling->height, pooling->width);
}

/* Here an argmax is a pixel's number. */
VECTORISED static void pool_windows(float *restrict pooled, uint32_t *restrict argmax,
                                    const float *restrict image,
                                    const struct image_pooling *pooling)
{
    size_t channels = pooling->channels, width = pooling->width;
    float share = 1 / (float)window_taps(pooling->window);
    for (size_t at = 0; at < pooling->pooled_height * pooling->pooled_width;
         at++, pooled += channels) {
        struct overlap seen = overlap_at(pooling, at);
        uint32_t first = seen.top * width + seen.left;
        for (size_t i = 0; i < channels; i++)
            pooled[i] = pooling->averages ? 0 : image[first * channels + i];
        for (size_t i = 0; !pooling->averages && i < channels; i++)
            argmax[at * channels + i] = first;
        for (size_t y = seen.top; y < seen.bottom; y++) {
            for (uint32_t pixel = y * width + seen.left; pixel < y * width + seen.right; pixel++) {
                const float *values = image + pixel * channels;
                if (pooling->averages) {
                    for (size_t i = 0; i < channels; i++)
                        pooled[i] += share * values[i];
                    continue;
                }
                uint32_t *places = argmax + at * channels;
                for (size_t i = 0; i < channels; i++) {
                    /* By a mask, or this becomes a masked store, which AMD's cores make slowly. */
                    float value = values[i], most = pooled[i];
                    uint32_t wins = -(uint32_t)(value > most);
                    places[i] += wins & (pixel - places[i]);
                    pooled[i] =
                        float_of_bits(bits_of_float(most) ^
                                      (wins & (bits_of_float(most) ^ bits_of_float(value))));
                }
            }
        }
    }
}

VECTORISED static void unpool_windows(const float *restrict pooled, const uint32_t *restrict argmax,
                                      float *restrict image, const struct image_pooling *pooling)
{
    size_t channels = pooling->channels, width = pooling->width;
    float share = 1 / (float)window_taps(pooling->window);
    for (size_t at = 0; at < pooling->pooled_height * pooling->pooled_width;
         at++, pooled += channels) {
        if (!pooling->averages) {
            for (size_t i = 0; i < channels; i++)
                image[argmax[at * channels + i] * channels + i] += pooled[i];
            continue;
        }
        struct overlap seen = overlap_at(pooling, at);
        for (size_t y = seen.top; y < seen.bottom; y++)
            for (size_t x = seen.left; x < seen.right; x++)
                for (size_t i = 0; i < channels; i++)
                    image[(y * width + x) * channels + i] += share * pooled[i];
    }
}

void pool_image(float *pooled, void *argmax, const float *image,
                const struct image_pooling *pooling)
{
    if (!is_tiled_max(pooling)) {
        pool_windows(pooled, argmax, image, pooling);
        return;
    }
    struct pooling line = line_of(pooling);
    for (size_t y = 0, at = 0; y < pooling->pooled_height; y++, at += line.count * line.channels)
        pool_forward(pooled + at, (uint8_t *)argmax + at, image + y * line.size * line.row_stride,
                     line);
}

void unpool_image(const float *pooled, const void *argmax, float *image,
                  const struct image_pooling *pooling)
{
    struct pooling line = line_of(pooling);
    if (!is_tiled_max(pooling) || pooling->height % line.size || pooling->width % line.size)
        memset(image, 0, pooling->height * line.row_stride * sizeof *image);
    if (!is_tiled_max(pooling)) {
        unpool_windows(pooled, argmax, image, pooling);
        return;
    }
    for (size_t y = 0, at = 0; y < pooling->pooled_height; y++, at += line.count * line.channels)
        pool_backward(pooled + at, (const uint8_t *)argmax + at,
                      image + y * line.size * line.row_stride, line);
}
