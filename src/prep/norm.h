/*
 * nn-prep norm: a data set, with each feature shifted and scaled. The options are borrowed.
 *
 * The rows say from then on how they were scaled, with a hash of the statistics. So a model refuses
 * test data that was not scaled, or that was scaled by its own statistics.
 */
#ifndef PREP_NORM_H
#define PREP_NORM_H

#include "prep/job.h"
#include "prep/statistics.h"

struct norm_options {
    char *const *paths;
    size_t path_count;
    int method;
    bool method_given, per_item;
    const char *load;    /* or NULL */
    struct output *save; /* or NULL */
};

int prep_norm(struct job *job, const struct norm_options *options);

#endif
