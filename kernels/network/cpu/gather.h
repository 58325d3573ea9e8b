/*
 * From a stored row to a network's input. The caller owns every array.
 */
#ifndef NETWORK_CPU_GATHER_H
#define NETWORK_CPU_GATHER_H

#include "kernels/network/intake.h"

/* One frame, gray and normalised. */
void gather_frame(float *to, const void *row, enum stored type, const struct intake *intake);
void move_image(float *to, const float *from, const struct intake *intake, struct motion motion);

#endif
