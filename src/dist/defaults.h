/*
 * What a run on shards chooses where neither the user nor the model has, and tells its workers.
 * Nothing here allocates.
 */
#ifndef DIST_DEFAULTS_H
#define DIST_DEFAULTS_H

#include "dist/driver.h"

/* Sets the rounds, the outer momentum, the workers' options and the run's settings anew. */
void defaults_choose(struct driver *driver, enum exchange_kind exchange);
/* The workers' options, a line each. */
int defaults_format_options(const struct driver *driver, FILE *stream);
/* --timeout, or else far more seconds than a round of this size needs. */
double defaults_timeout(const struct driver *driver);

#endif
