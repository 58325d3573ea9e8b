/*
 * From a stored row to a network's input. The caller owns every array.
 */
#ifndef CPU_GATHER_H
#define CPU_GATHER_H

#include "common/intake.h"

/* One frame, gray and normalised. */
void gather_frame(float *to, const void *row, enum stored type, const struct intake *intake);
void move_image(float *to, const float *from, const struct intake *intake, struct motion motion);

#endif
