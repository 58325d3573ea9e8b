/*
 * The rate of each step, and what validation decides after each epoch. Nothing here allocates.
 */
#ifndef TRAIN_SCHEDULE_H
#define TRAIN_SCHEDULE_H

#include "train/settings.h"

/* What validation has decided so far. In doubles, as a checkpoint stores them. */
struct early_stopping {
    double best_loss;
    double gains;    /* epochs that lowered the loss */
    double stale;    /* epochs since the last of those */
    double halvings; /* of newbob's rate */
    double stopped;
};

/* For step `step`, from 0, of a run of `steps`. */
double schedule_rate(const struct settings *settings, const struct early_stopping *early_stopping,
                     uint64_t step, uint64_t steps);
/* The settings of the optimiser's step after `taken` earlier ones. */
struct update schedule_update(const struct settings *settings, double rate, uint64_t taken);
/* Takes an epoch's validation loss, and returns whether it is the best so far. */
bool schedule_note_loss(const struct settings *settings, struct early_stopping *early_stopping,
                        double loss);

#endif
