/*
 * From the variance of each pair's difference to the variance of each source.
 *
 * Every method works from pairs alone. A reference is a source that is always 0, since the others
 * are given as differences from it. Collocation adds such a source too: a pair with it has the
 * other's own variance, and the covariances follow.
 *
 * An estimator owns its pairs and names.
 */
#ifndef HAT_ESTIMATOR_H
#define HAT_ESTIMATOR_H

#include <stdbool.h>

#include "base/names.h"
#include "kernels/hat/pairs.h"

enum { MOST_SOURCES = 100 };
/* Two samples always lie on a line, and collocation would find no error in them. */
enum { LEAST_SAMPLES = 3 };

enum method {
    METHOD_HAT,
    METHOD_COLLOCATION, /* of sources 1 to 3; source 0 is the zeros */
    METHOD_PAIRS,       /* the pairs' variances as they are */
};

struct estimator {
    enum method method;
    size_t source_count, pair_count;
    struct pair *pairs;   /* (0, 1), (0, 2), ... (1, 2), ... */
    struct names results; /* what it gives a variance for */
};

/* Fails where the sources do not suit the method. Free it even then. */
int estimator_create(struct estimator *estimator, enum method method, const struct names *sources);
void estimator_free(struct estimator *estimator);

/* One for each result. They may be negative, and are NaN where the method has no answer. */
void estimate_variances(const struct estimator *estimator, const double *pair_variances,
                        double *variances);
/* In collocation: a result's gain, where the first one's is 1. */
double estimate_gain(const double *pair_variances, size_t result);
/* The fewest samples that any of a result's own pairs has. */
double fewest_samples(const struct estimator *estimator, const double *pair_counts, size_t result);

static inline double sample_variance(struct spread spread)
{
    if (spread.count < LEAST_SAMPLES)
        return NAN;
    return (spread.squares - spread.sum * (spread.sum / spread.count)) / (spread.count - 1);
}

#endif
