/*
 * From a stored row to a network's input. The caller owns every array.
 */
#ifndef NETWORK_CPU_GATHER_H
#define NETWORK_CPU_GATHER_H

#include "kernels/network/input-transform.h"

/* One frame, gray and normalised. */
void gather_frame(float *to, const void *row, enum stored type,
                  const struct input_transform *transform);
void move_image(float *to, const float *from, const struct input_transform *transform,
                struct motion motion);

#endif
