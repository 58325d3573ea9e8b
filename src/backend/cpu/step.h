/*
 * One step, as each thread of the team runs it. Nothing here allocates.
 */
#ifndef BACKEND_CPU_STEP_H
#define BACKEND_CPU_STEP_H

#include "backend/cpu/network.h"

/* Member 0 sets `*score`. `outputs` may be NULL. */
void step_run(const struct worker *worker, struct score *score, float *outputs);
/* Brings the packed copies up to date with the model's weights. */
void step_pack_weights(const struct worker *worker);

#endif
