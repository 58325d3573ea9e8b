/*
 * The kernels for batches of whole items, as kernels.h has the rest. A kernel that reads rows of
 * one rate and writes those of another is given the `source` stage's queue too.
 */
#ifndef NETWORK_CUDA_SEQUENCES_H
#define NETWORK_CUDA_SEQUENCES_H

#include "kernels/network/cuda/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The timelines of one rate, for each step of a graph. */
struct device_timeline {
    uint32_t frames_a_row; /* or 0, for a row an item */
    uint32_t rows, most_items;
    struct step *steps; /* which count its rows */
    struct placed_item *items;
};

/* After fetch_steps(), for as many. */
void lay_out_items(const struct queue *queue, const struct device_timeline *line,
                   const struct step *steps, uint32_t count, const struct device_block *blocks,
                   struct augmentation augmentation);
/* As gather_batch(). Where the model is `pooled` over time, the targets are the items'. */
void gather_item_batch(const struct queue *queue, enum order order,
                       const struct input_transform *transform, const struct objective *objective,
                       const struct device_block *blocks, struct layout layout, struct batch batch,
                       bool pooled);

/* Writes the op's inputs: each of its rows' taps, end to end. */
void take_time_patches(const struct queue *queue, const struct queue *source, const void *inputs,
                       struct time_window window, const struct op *op);
void time_patches_backward(const struct queue *queue, const struct queue *source,
                           const void *gradient, struct time_window window,
                           const struct gradient_sink *sink);

void timepool_forward(const struct queue *queue, const struct queue *source, const struct op *op);
void timepool_backward(const struct queue *source, const struct op *op,
                       const struct gradient_sink *sink);

/* Each array has a row for each of the batch's, and in that each direction's values in turn. */
struct recurrent_op {
    uint32_t units, gates, directions;
    uint32_t gate_pitch, state_pitch;
    uint32_t state_weight, state_bias; /* places in the parameters */
    void *sums;                        /* the inputs' products, and then their gradient */
    void *states;
    const void *gradient; /* of the states */
    /* The rest are for the way back. */
    float *opened;       /* four for each state: its gates */
    float *cells_before; /* a GRU's is its state */
    /* These two have all of one direction's rows, and then the other's. */
    void *states_before, *state_gradient;
};

enum recurrent_pass { RECURRENT_INFERENCE, RECURRENT_TRAINING, RECURRENT_BACKWARD };

void recur_over_time(const struct queue *queue, const struct device_parameters *parameters,
                     const struct recurrent_op *op, enum recurrent_pass pass);

struct ctc_job {
    const struct device_block *blocks;
    int32_t blank;
    uint32_t most_units;
    double *lattices;
};

/* How many the job needs. */
size_t ctc_lattices(const struct queue *queue, uint32_t most_units);
/* As compute_loss(), but it always leaves log posteriors. */
void compute_ctc_loss(const struct queue *queue, const struct ctc_job *job,
                      const struct gradient_sink *last, struct score *row_scores, bool training);

#ifdef __cplusplus
}
#endif

#endif
