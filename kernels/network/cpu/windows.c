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
