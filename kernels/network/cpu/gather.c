#include "kernels/network/cpu/gather.h"

#include "kernels/common/simd.h"

/* Inlined once for each type, so that the type is a constant and the loops vectorise. */
SHARED void gather_as(enum stored type, float *restrict to, const void *restrict row,
                      const struct input_transform *transform)
{
    const double *mean = transform->mean, *gain = transform->gain;
    size_t count = transform->frame;
    if (transform->gray)
        for (size_t i = 0; i < count; i++)
            to[i] = (float)((gray_value(row, type, i) - mean[i]) * gain[i]);
    else
        for (size_t i = 0; i < count; i++)
            to[i] = (float)((stored_value(row, type, i) - mean[i]) * gain[i]);
}

VECTORISED void gather_frame(float *to, const void *row, enum stored type,
                             const struct input_transform *transform)
{
    if (type == STORED_U8)
        gather_as(STORED_U8, to, row, transform);
    else if (type == STORED_I32)
        gather_as(STORED_I32, to, row, transform);
    else if (type == STORED_F16)
        gather_as(STORED_F16, to, row, transform);
    else if (type == STORED_F32)
        gather_as(STORED_F32, to, row, transform);
    else
        gather_as(STORED_F64, to, row, transform);
}

void move_image(float *to, const float *from, const struct input_transform *transform,
                struct motion motion)
{
    uint32_t height = transform->height, width = transform->width;
    size_t channels = transform->frame / (height * width);
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++) {
            const float *pixel = from + moved_pixel(motion, y, x, height, width) * channels;
            for (size_t channel = 0; channel < channels; channel++)
                *to++ = is_erased(motion, y, x) ? 0 : pixel[channel];
        }
    }
}
