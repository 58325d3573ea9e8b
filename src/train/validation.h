/*
 * Which weights a run ends with: their average, their score on validation rows, and the best so
 * far. It works on the run's own state, and allocates nothing.
 */
#ifndef TRAIN_VALIDATION_H
#define TRAIN_VALIDATION_H

#include "train/run.h"

/* Where the best epoch is to be kept, a new run's weights are the first to beat. */
int validation_begin(struct training *run);
/* For --average: takes in the present weights, which has now been done `times` times. */
int validation_follow_weights(struct training *run, uint64_t times);
/* Fills in the row's two figures, and acts on them: it may keep, roll back or stop. */
int validation_end_epoch(struct training *run, struct log_row *row);

#endif
