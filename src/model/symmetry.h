/*
 * Whether mirror images belong to a data set's classes, as they do with photographs and do not with
 * letters or arrows. Each image gives some figures that change their sign in a mirror. Where a
 * class is symmetric, each of those has a mean of zero.
 *
 * A test that is all zeros takes no images, and may be freed. It owns its arrays.
 */
#ifndef MODEL_SYMMETRY_H
#define MODEL_SYMMETRY_H

#include "model/layer.h"

struct symmetry_test {
    struct extent image;
    double *values;
    double *levers; /* by these a line's steps sum, by parts, to its centre of brightness */
    struct class_figures *classes;
    size_t class_count;
};

int symmetry_start(struct symmetry_test *test, const struct shape *shape);
void symmetry_add(struct symmetry_test *test, const void *image, enum dtype type, size_t class);
/* False, too, where it has seen no image. */
bool symmetry_holds(const struct symmetry_test *test);
void symmetry_free(struct symmetry_test *test);

#endif
