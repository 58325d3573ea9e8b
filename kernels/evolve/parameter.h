/*
 * From a coordinate of a search to the value of a user's parameter, in C and OpenCL C.
 */
#ifndef EVOLVE_PARAMETER_H
#define EVOLVE_PARAMETER_H

#include "kernels/common/shared.h"

struct parameter_range {
    double least, most;
    int logarithmic, whole;
};

SHARED double parameter_value(struct parameter_range range, double coordinate)
{
    double value = range.logarithmic ? exp(coordinate) : coordinate;
    if (range.whole)
        value = floor(value + 0.5);
    return fmin(fmax(value, range.least), range.most);
}

#endif
