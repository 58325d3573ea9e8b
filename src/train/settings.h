/*
 * What a user asks of a training run. Text is borrowed, and NULL where it was not given.
 */
#ifndef TRAIN_SETTINGS_H
#define TRAIN_SETTINGS_H

#include "model/backend.h"

enum schedule { SCHEDULE_COSINE, SCHEDULE_CONSTANT, SCHEDULE_NEWBOB, SCHEDULE_LINEAR };
#define SCHEDULE_CHOICES "cosine|constant|newbob|linear"

struct settings {
    /* These decide the result, so a checkpoint is good only for the same ones. */
    size_t epochs, batch, seed, memory;
    int optimizer, schedule, precision;
    double rate, momentum, decay;
    size_t warmup, patience;                  /* 0 for none */
    double clip, smoothing, holdout, average; /* 0 for none */
    const char *class_weights, *freeze;
    size_t shift, erase, time_mask, frequency_mask;
    double crop, speed, gain;
    int mirror;
    struct fraction round;

    size_t threads;
    const char *valid, *log, *checkpoint;
    double checkpoint_seconds;
};

/* Whether the run keeps the epoch that validates best, and not simply the last. */
static inline bool settings_keep_best(const struct settings *settings)
{
    return settings->patience || settings->schedule == SCHEDULE_NEWBOB;
}

/* Rows that are held out of a round are for whoever merges it to score. */
static inline bool settings_validate(const struct settings *settings)
{
    return settings->valid || (settings->holdout > 0 && !settings->round.count);
}

static inline bool settings_augment(const struct settings *settings)
{
    return settings->shift || settings->erase || settings->crop > 0 || settings->mirror;
}

/* Refuses settings that contradict each other. */
int settings_check(const struct settings *settings);
/* Refuses settings that make no sense for this model. */
int settings_check_model(const struct settings *settings, const struct model *model);
/* Sets a key "option.--NAME" for each that decides the result. */
void settings_format(const struct settings *settings, struct meta *meta);
/* Fills in a weight for each of the model's classes, given its rows in the training data. */
int settings_weigh_classes(const struct settings *settings, const struct names *classes,
                           const double *class_rows, float *weights);

#endif
