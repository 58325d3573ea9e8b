/*
 * A feed's items, for a model that takes them whole: which can be learnt from, and how much room
 * the largest needs.
 */
#ifndef TRAIN_ITEMS_H
#define TRAIN_ITEMS_H

#include "train/feed.h"

/* Fills in feed->items, and warns of each that has to be left out. */
int items_list(struct feed *feed);
/* Raises a setup's overrun and largest lattice to what any step of this feed may need. */
int items_make_room(const struct feed *feed, size_t batch, struct backend_setup *setup);

#endif
