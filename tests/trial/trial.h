/*
 * A small network with random weights and data, on a back end. The gradient checks and the
 * comparisons of back ends share it, and one list of cases. It needs no test framework.
 *
 * A trial owns all that it points to. Any failure to run one ends the program.
 */
#ifndef TESTS_TRIAL_H
#define TESTS_TRIAL_H

#include "model/backend.h"

struct trial_case {
    const char *shape, *layers;
    size_t outputs, batch; /* the second is in items, where the model takes those */
    enum dtype type;
    bool regression, sequences, weighted;
    struct augmentation augmentation;
    float smoothing, clip;
    /* Small whole numbers, so that bf16 goes forward exactly, and flips no ReLU. Use no rate. */
    bool whole;
    const char *frozen; /* as --freeze takes it */
    bool term_by_term;  /* see struct backend_setup; whole numbers imply it */
    bool large;         /* too slow for finite differences; here to reach a GPU's large tiles */
};

/* Every kind of layer, in odd sizes. Ends with a zeroed entry. */
extern const struct trial_case trial_cases[];
/* The same for the layers that take whole items, whose lengths are mixed, down to one frame. */
extern const struct trial_case item_cases[];

/* Nested blocks, odd sizes, strides and padding, all by the seed. It lasts until the next. */
const struct trial_case *trial_random_case(uint64_t seed, bool whole);

struct trial {
    const struct trial_case *the_case;
    const struct backend_table *table;
    struct backend_setup setup;
    struct backend *backend;
    struct model model;
    struct span spans[2];
    struct block block; /* two whole batches and a short one */
    size_t places;      /* in its order: examples, or items */
    size_t output_rows; /* of all of it */
};

void trial_start(struct trial *trial, const struct trial_case *the_case,
                 const struct backend_table *table, enum precision precision,
                 enum optimizer optimizer, size_t threads);
/* Step `number` of a run that goes round and round the block. */
struct step trial_step(const struct trial *trial, size_t number, float rate);
/* What a step's loss is a sum over. */
size_t trial_answers(const struct trial *trial, const struct step *step);
/*
 * Takes the first `count` steps, and brings the model up to date. Returns their mean score a row.
 */
struct score trial_train(struct trial *trial, size_t count, float rate);
/* The outputs for every row of the block, which the trial owns. */
const float *trial_outputs(struct trial *trial);
/* Makes the back end anew, for inference alone. */
void trial_stop_training(struct trial *trial);
void trial_end(struct trial *trial);

/* |a - b| / |b|, in the Euclidean norm. */
double relative_distance(const float *a, const float *b, size_t count);
/* The largest such distance between the first moments of one layer's weights in two trials. */
double worst_moment_distance(const struct trial *a, const struct trial *b);

#endif
