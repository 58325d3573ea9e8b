/*
 * A model's input layers, as one description that the batch gather follows: make each frame gray,
 * normalise it, and then either splice its neighbours to it or move it as an image.
 */
#ifndef NETWORK_INPUT_TRANSFORM_H
#define NETWORK_INPUT_TRANSFORM_H

#include "kernels/common/half.h"
#include "kernels/network/augmentation.h"

/* The tensor format's types, by their numbers there. */
enum stored { STORED_U8, STORED_I32, STORED_F16, STORED_F32, STORED_F64 };

struct input_transform {
    uint32_t gray;          /* a stored row has three values for each of the frame's */
    uint32_t frame;         /* values */
    uint32_t context;       /* frames on each side */
    uint32_t height, width; /* of a frame that is an image */
    struct augmentation augmentation;
    /* For each of the frame's values. In double, as a time stamp's spread is lost in a float. */
    const double *mean, *gain;
};

SHARED double stored_value(const void *row, enum stored type, size_t place)
{
    switch (type) {
    case STORED_U8:
        return ((const uint8_t *)row)[place];
    case STORED_I32:
        return ((const int32_t *)row)[place];
    case STORED_F16:
        return half_to_float(((const uint16_t *)row)[place]);
    case STORED_F32:
        return ((const float *)row)[place];
    default:
        return ((const double *)row)[place];
    }
}

SHARED double gray_value(const void *row, enum stored type, size_t pixel)
{
    return 0.299 * stored_value(row, type, 3 * pixel) +
           0.587 * stored_value(row, type, 3 * pixel + 1) +
           0.114 * stored_value(row, type, 3 * pixel + 2);
}

/* The row that stands `offset` frames from an example. An item's first and last frames repeat. */
SHARED uint32_t neighbour(struct example example, int32_t offset)
{
    return example.row + (uint32_t)clamped(offset, -example.before, example.after);
}

/* For row `row` of the batch. */
SHARED struct motion motion_of(const struct input_transform *transform, const struct step *step,
                               uint32_t row, struct example example)
{
    uint32_t height = transform->height, width = transform->width;
    return step->training
               ? random_motion(transform->augmentation, step, row, example.row, height, width)
               : motion_of_view(step->view, height, width);
}

#endif
