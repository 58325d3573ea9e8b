/*
 * The outputs of a model's frozen first layers, computed once for every row of a feed. They then
 * take the place of its rows, in a file in TMPDIR that the feed maps and owns.
 */
#ifndef TRAIN_FEATURES_H
#define TRAIN_FEATURES_H

#include "train/feed.h"

/* `setup` is the run's own, whose first_layer says where the frozen ones end. */
int features_compute(struct feed *feed, const struct backend_table *table,
                     const struct backend_setup *setup);

#endif
