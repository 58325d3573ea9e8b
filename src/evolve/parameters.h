/*
 * A user's parameters: their names and ranges, the box that a search sees, and their values as
 * text.
 *
 * A list starts as all zeros, and owns its names until parameters_free().
 */
#ifndef EVOLVE_PARAMETERS_H
#define EVOLVE_PARAMETERS_H

#include "base/names.h"
#include "base/text.h"
#include "kernels/evolve/parameter.h"

enum { MOST_PARAMETERS = 64 };

struct parameters {
    struct names names;
    struct parameter_range ranges[MOST_PARAMETERS];
    double lower[MOST_PARAMETERS], upper[MOST_PARAMETERS];
};

/* From NAME=LO:HI, with :log or :int or both after it. A mistake is a usage error. */
int parameters_add(struct parameters *parameters, const char *text);
/* The value of parameter `i` at a point in the box, as a command gets it and a result shows it. */
struct short_text parameters_text(const struct parameters *parameters, const double *point,
                                  size_t i);
void parameters_free(struct parameters *parameters);

#endif
