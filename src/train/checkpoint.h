/*
 * All that a run needs in order to go on, in memory and in a file. The order of the rows and
 * every random choice follow from the step's number, so there is no more to it than this.
 *
 * A state owns its identity, its log and the arrays of its two copies; it borrows the model.
 */
#ifndef TRAIN_CHECKPOINT_H
#define TRAIN_CHECKPOINT_H

#include "base/output.h"
#include "train/log.h"
#include "train/schedule.h"

struct run_state {
    /* What the run is: its "option." keys, and "input." keys with fingerprints. */
    struct meta identity;
    struct model *model;
    struct model best;    /* where one is kept: `model`, with other weights and moments */
    struct model average; /* likewise: the weights that are validated and written, by --average */
    struct log log;
    struct early_stopping early_stopping;

    uint64_t step;
    double first_loss;                   /* a row's, in the first step */
    double rows, loss, correct, seconds; /* sums since the log's last row */
};

static inline void run_state_clear_sums(struct run_state *state)
{
    state->rows = state->loss = state->correct = state->seconds = 0;
}

/* Refuses a checkpoint that another run is using. `lock` starts as all zeros. */
int checkpoint_lock(struct hidden *lock, const char *path);
void checkpoint_unlock(struct hidden *lock);

/* One stream for the position and the log, and one for each model. */
int checkpoint_write(const struct run_state *state, struct output *output);
/* Replaces the file whole, or not at all. */
int checkpoint_save(const struct run_state *state, const char *path);
/* 1 once `state` is the file's, or 0 where there is no file. Another run's is refused. */
int checkpoint_load(struct run_state *state, const char *path);

#endif
