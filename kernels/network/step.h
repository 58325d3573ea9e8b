/*
 * What the training loop tells a back end: the rows of a block, and each step to take on them.
 * Plain data, the same on the host and on a device.
 */
#ifndef NETWORK_STEP_H
#define NETWORK_STEP_H

#include "kernels/common/noise.h"
#include "kernels/network/update.h"

/* A row to learn from. */
struct example {
    uint32_t row;           /* among the block's rows, some of which are there only as context */
    int32_t label;          /* a column of the model, or -1 where there is none */
    uint16_t before, after; /* how many neighbours on each side may be spliced to it */
};

struct step {
    uint32_t slot;         /* that holds the block */
    uint32_t first, count; /* places in the block's order */
    uint32_t training;     /* else the order is as stored, and nothing is random */
    uint32_t order_key, noise_key;
    uint32_t epoch, view;  /* in training, and out of it: see augmentation.h */
    float statistics_rate; /* how far batch normalisation's averages move towards this batch */
    struct update update;
};

/* Sums over some rows. */
struct score {
    float loss, correct;
};

/* Which of a block's `count` examples is row `row` of the batch. */
SHARED uint32_t step_example(const struct step *step, uint32_t row, uint32_t count)
{
    uint32_t place = step->first + row;
    return step->training ? shuffled(step->order_key, place, count) : place;
}

#endif
