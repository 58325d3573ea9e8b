/*
 * Joins models that were trained apart from one parent: their mean, weighted by the rows that each
 * has trained on since, and then a step of momentum along the way from the parent to that mean.
 *
 * Models are read one at a time. The caller frees the merged model, even on failure.
 */
#ifndef MODEL_MERGE_H
#define MODEL_MERGE_H

#include "model/model.h"

/* Refuses a stranger, and a stale, doubled or missing shard. `count` is at least 1. */
int merge_models(struct model *merged, char *const *paths, size_t count);
/* Refuses a base that is not the parent. It holds the momentum's state from the round before. */
int merge_add_momentum(struct model *merged, const char *base_path, double momentum);

#endif
