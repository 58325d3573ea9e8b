/*
 * Joins models that were trained apart from one parent: their mean, weighted by the rows that each
 * has trained on since, and then a step of momentum along the way from the parent to that mean.
 *
 * Only a few models are in memory at once. A merge borrows its paths. The caller frees the merged
 * model, even on failure.
 */
#ifndef MODEL_MERGE_H
#define MODEL_MERGE_H

#include "model/model.h"

struct merge {
    char *const *paths;
    size_t count;     /* at least 1 */
    const char *base; /* the parent, which holds the momentum's state; or NULL */
    double momentum;
    size_t threads; /* 0 for the usable cores; the result does not depend on it */
};

/* Refuses a stranger, a stale, doubled or missing shard, and a base that is not the parent. */
int merge_models(const struct merge *merge, struct model *merged);

/* A step of a running mean, in which what is new has `share` of the rows so far. */
void merge_weights(struct model *merged, const struct model *model, float share);
/* The same for one member's statistics alone: the weights that follow its trained ones. */
void merge_statistics(const struct model *model, float *pooled, const float *statistics,
                      float share);

#endif
