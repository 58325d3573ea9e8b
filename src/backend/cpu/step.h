/*
 * One step, as each thread of the team runs it. A step allocates nothing.
 */
#ifndef BACKEND_CPU_STEP_H
#define BACKEND_CPU_STEP_H

#include "backend/cpu/network.h"

/* Member 0 sets `*score`. `outputs` may be NULL. Returns the count of their rows. */
size_t step_run(const struct worker *worker, struct score *score, float *outputs);
/* Brings the packed copies up to date with the model's weights. */
void step_pack_weights(const struct worker *worker);
/* An example with its context, normalised. */
void gather_row(const struct input_transform *transform, const struct block *block,
                struct example example, float *to);

/* items.c: for a model that takes items. */

void create_item_arrays(struct backend *backend);
/* That of a rate, which is added if it is new. NULL where the model does not take items. */
const struct timeline *timeline_for(struct backend *backend, size_t frames_a_row);
void gather_items(const struct worker *worker);
/* Gives a score for each item. */
void compute_transcript_loss(const struct worker *worker, struct node *last, float *outputs);

#endif
