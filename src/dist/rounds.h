/* The loop of a run on shards, once its driver is ready. Nothing here outlives the call. */
#ifndef DIST_ROUNDS_H
#define DIST_ROUNDS_H

#include "dist/driver.h"

int rounds_run(struct driver *driver);

#endif
