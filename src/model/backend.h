/*
 * What the training loop needs of a machine. It is coarse on purpose: given many whole steps at
 * once, a back end is free to fuse kernels and to replay graphs.
 *
 * A back end borrows what its setup points to until it is destroyed, and a block until another
 * takes its slot.
 */
#ifndef MODEL_BACKEND_H
#define MODEL_BACKEND_H

#include "kernels/network/objective.h"
#include "model/model.h"

enum { BLOCK_SLOTS = 3, MOST_STEPS_AT_ONCE = 4096, MOST_BATCH = 1 << 20, LOTS = 1 << 16 };
enum { MOST_ITEM_ROWS = 1 << 16, MOST_INFERENCE_ROWS = 512 };

enum precision { PRECISION_AUTO, PRECISION_FP32, PRECISION_BF16 };
#define PRECISION_CHOICES "auto|fp32|bf16"

/* Consecutive rows, where they lie: as they are stored, or as the model's encoder makes them. */
struct span {
    const void *values;
    enum dtype type;
    size_t first, count; /* among the block's rows */
};

/* Rows that are at hand together, and so can be shuffled among themselves. */
struct block {
    const struct span *spans;
    size_t span_count;
    const struct example *examples;
    const float *targets; /* standardised, for each example; NULL where there are none */
    size_t count;         /* of examples */
    const uint16_t *lots; /* for each, one of LOTS: they say which are held out; or NULL */
    /* Where the model takes items, a step's places are among these, and not the examples. */
    const struct item *items;
    size_t item_count;
    size_t planned_rows; /* that the loop counts, where whole items may come to more or fewer */
};

struct backend_setup {
    struct model *model;   /* it can be trained if it has an optimiser's state */
    size_t batch, threads; /* the first is the most rows that a step may have */
    enum precision precision;
    /* These four apply to training steps alone. */
    const float *class_weights; /* or NULL */
    float smoothing, clip;
    struct augmentation augmentation;
    size_t views;       /* of each image, in inference; 0 is as 1 */
    bool term_by_term;  /* only the plainest convolutions, by which the others are judged */
    size_t first_layer; /* from 0: the rows of a block are the outputs of those before it */
    size_t overrun;     /* of the batch: room for whole items beyond the rows of the loop's step */
    size_t largest_lattice; /* for ctc: the largest ctc_lattice() of any item */
    size_t most_units;      /* and the longest transcript */
    size_t shortest_item;   /* in frames, or 0 where that is not known */
};

/* What a host has to offer. Workers on several hosts agree on their settings from this. */
struct device_info {
    enum precision precision; /* that "auto" stands for */
    size_t gpus;
};

struct backend;

struct backend_table {
    /* Starts the machine, which may take a while, or says why it cannot. Any thread may call it. */
    int (*init_device)(void);
    /* Takes the model's weights and moments as its state. NULL on failure. */
    struct backend *(*create)(const struct backend_setup *setup);
    /* Between these two, the model's weights and moments may or may not follow the training. */
    int (*put_state)(struct backend *backend);
    int (*get_state)(struct backend *backend);
    /* May run on a second thread while steps are taken on another slot. */
    int (*load)(struct backend *backend, size_t slot, const struct block *block);
    /* Each gives a score for each step. */
    int (*train)(struct backend *backend, const struct step *steps, size_t count,
                 struct score *scores);
    /* `outputs`, unless NULL, receives each row's: after a softmax, their logarithms. */
    int (*forward)(struct backend *backend, const struct step *steps, size_t count,
                   struct score *scores, float *outputs);
    void (*destroy)(struct backend *backend);
    /* Once it is awake. */
    struct device_info (*device_info)(void);
    /* A batch for inference should have about this many values at its widest layer. */
    size_t batch_values;
};

static inline size_t inference_batch(const struct backend_table *table, const struct model *model)
{
    enum { ROWS_A_TILE = 32 }; /* kernels take as long over part of one as over all of it */
    size_t widest = 1;
    for (size_t i = 0; i < model->value_count; i++)
        widest = larger(widest, shape_size(&model->values[i].shape));
    size_t rows = larger(smaller(table->batch_values / widest, MOST_INFERENCE_ROWS), 1);
    return rows < ROWS_A_TILE ? rows : rows - rows % ROWS_A_TILE;
}

/* What a block's rows are. */
static inline const struct value *setup_input(const struct backend_setup *setup)
{
    return setup->first_layer ? setup->model->layers[setup->first_layer].input
                              : setup->model->values;
}

/* A tool links only the one that it names. */
extern const struct backend_table cpu_backend, cuda_backend;

#endif
