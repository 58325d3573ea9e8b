/*
 * A trainer as a worker that lasts for a whole run: a filter from the driver's merges to its own
 * updates. It keeps its shard, its optimiser's state, and what rounding has left of its updates.
 */
#ifndef DIST_WORKER_H
#define DIST_WORKER_H

#include "dist/delta.h"
#include "train/run.h"

/*
 * `run` is as training_read() takes it, and the caller closes it. Its model's file goes on with the
 * merges, and `path` is where the updates go.
 */
int worker_serve(struct training *run, uint64_t rounds, enum code_width width, const char *path);

#endif
