/*
 * The mean, spread and range of each feature, accumulated stably in double. The `norm` layer,
 * a model's targets and nn-prep norm are all fitted with it.
 *
 * Moments own their arrays.
 */
#ifndef TENSOR_MOMENTS_H
#define TENSOR_MOMENTS_H

#include "tensor/values.h"

struct moments {
    size_t features;
    uint64_t count; /* values seen of each feature */
    double *mean;
    double *squares; /* the sum of squared distances from the mean */
    double *least, *most;
};

/* What is normalised apart in a row of this shape: an image's channels, else every value. */
size_t moments_features_of(const struct shape *shape);

int moments_create(struct moments *moments, size_t features);
void moments_reset(struct moments *moments);
/* Adds `count` vectors of `features` values each. */
void moments_add(struct moments *moments, const void *values, enum dtype type, size_t count);
/* What to divide by: the standard deviation, or 1 for a feature that never varies. */
double moments_scale(const struct moments *moments, size_t feature);
void moments_free(struct moments *moments);

#endif
