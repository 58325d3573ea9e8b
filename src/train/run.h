/*
 * A training run, from its files to a trained model. This is the one loop, for every back end.
 *
 * A run borrows its settings, paths and table, and owns all else. Close it even on failure.
 */
#ifndef TRAIN_RUN_H
#define TRAIN_RUN_H

#include <stdatomic.h>

#include "backend/ensemble.h"
#include "base/options.h"
#include "base/pool.h"
#include "base/progress.h"
#include "train/checkpoint.h"
#include "train/feed.h"

/* Two slots take turns with the training data. */
enum { VALID_SLOT = 2 };
enum { STEPS_TO_LEARN = 100 }; /* after which a new model's loss should have fallen */

/* In a run on shards, workers take the steps, and a driver keeps the log and validates. */
enum role { ROLE_ALONE, ROLE_WORKER, ROLE_DRIVER };

struct training {
    /* The caller sets these, and leaves the rest as zeros. */
    struct settings *settings; /* the model's own defaults amend them */
    const struct backend_table *table;
    const char *model_path;
    char *const *data_paths;
    size_t data_count;
    atomic_int *interruption;      /* once it is not 0, the run saves its checkpoint and stops */
    const struct command *command; /* whose options set the settings */
    option_set given;
    enum role role;

    struct model model; /* read from `model_path`, unless the caller has done that */
    option_set preset;  /* the options that the model's defaults have set */
    enum precision precision;
    struct run_state state;
    struct feed train, valid;
    size_t batch;
    float *class_weights;
    float *untrained;                  /* the first weights, where the run began with a new model */
    uint64_t key;                      /* of every random choice */
    uint64_t epoch_steps, total_steps; /* of the whole run */
    uint64_t average_steps;            /* between the weights that are averaged */
    uint64_t first_step, end_step;     /* of this round */

    struct ensemble *ensemble;
    struct pool *pair; /* the second member loads the next block */
    struct block_buffer buffers[BLOCK_SLOTS];
    uint64_t loaded[BLOCK_SLOTS]; /* the block in each slot, from 1 */
    uint64_t block_end;           /* the step at which the present block gives way */
    struct step steps[MOST_STEPS_AT_ONCE];
    struct score scores[MOST_STEPS_AT_ONCE];
    size_t stride; /* steps that take a moment, so that signals and progress are seen to */
    double clock, saved_at;
    struct progress progress;
    bool foretold; /* how long the run will take */
};

/* Reads and checks every input, and settles the settings. */
int training_read(struct training *run);
/* Then plans the steps, takes up a checkpoint if there is one, and readies the machine. */
int training_prepare(struct training *run);
/* 1 with the result in run->model, or 0 after an interruption. */
int training_run(struct training *run);
void training_close(struct training *run);

/* The parts of training_run(). The first takes steps until it has reached `end`. */
int training_advance(struct training *run, uint64_t end);
/* Checks the last weights, and leaves those that the run ends with in run->model. */
int training_finish(struct training *run);

double training_rate(const struct training *run, uint64_t step);
/* The seconds since `clock` was last set, which this does. */
double training_lap(struct training *run);
/* The log's row for the steps since the last one, whose sums it clears. It is not yet validated. */
struct log_row training_take_row(struct training *run, double epoch, double rate);
/* Into VALID_SLOT. */
int training_load_to_validate(struct training *run, const struct feed *feed, uint64_t block);
/* Exchanges the weights that are being trained with `others`. */
int training_swap_weights(struct training *run, float *others);
/* Records that failure, with `what` the loss was, and returns -1. */
int training_diverged(const struct training *run, const char *what, double loss);

static inline bool training_has_accuracy(const struct training *run)
{
    return run->model.classes.count && !schema_has_transcripts(&run->model.schema);
}

/* Rounded down, and without overflow. */
static inline uint64_t part_of(uint64_t total, uint64_t parts, uint64_t of)
{
    return total / of * parts + total % of * parts / of;
}

#endif
