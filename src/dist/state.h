/*
 * A saved state of a run on shards: a folder with the driver's `checkpoint.nnt`, its
 * `standing.nnt`, and what the exchange keeps there. Nothing here outlives a call.
 */
#ifndef DIST_STATE_H
#define DIST_STATE_H

#include "dist/driver.h"

/* The driver's two files. */
int state_save(const struct driver *driver, const char *folder);
/* From the store's last state, as much as is needed before the runner starts. */
int state_read_standing(struct driver *driver);
/* Goes back to the store's last state, or where it has none, to the one in `first`. */
int state_restore(struct driver *driver, const char *first);

/* The same two for a `--work` folder of version 1, whose last round is still to be merged. */
int version1_read_standing(struct driver *driver);
int version1_restore(struct driver *driver);

#endif
