/*
 * A data set as a model sees it, cut into blocks that fit a budget of memory.
 *
 * Data that fits is one block. Otherwise the rows are cut into many stripes, and each block takes
 * a run from every stripe, so that it is a fair sample even of rows sorted by class. The runs
 * begin elsewhere in each epoch. Where the model takes whole items, a block is instead a stretch of
 * the epoch's shuffle of them all. Nothing depends on the back end.
 *
 * A feed owns its data set and borrows its model. A block buffer owns its block's arrays.
 */
#ifndef TRAIN_FEED_H
#define TRAIN_FEED_H

#include "model/backend.h"
#include "tensor/dataset.h"

struct feed {
    struct dataset data;
    const struct model *model;
    uint64_t rows;
    int32_t *columns;   /* the model's, for each of the data's classes; -1 where it has none */
    double *class_rows; /* by the model's columns */
    uint64_t unknown_class_rows; /* rows of a class that the model lacks */
    const char *unknown_class;
    /* Only where the model takes items. One without answers is left out: see items.h. */
    struct item *items;
    size_t unknown_class_items;
    /* Where they have been computed, these stand for the rows: see features.h. */
    const float *features;
    size_t feature_count;

    /* Where the data is shards end to end: where each one's rows, or else its items, end. */
    const uint64_t *shard_ends;
    size_t shard_count;

    size_t block_rows; /* a multiple of the batch */
    size_t block_count, stripes;
    bool shuffled;
};

struct block_buffer {
    struct block block;
    struct span *spans;
    struct example *examples;
    float *targets;
    uint16_t *lots;
    struct cell *cells;
    struct item *items;
    size_t span_capacity, example_capacity, target_capacity, lot_capacity, cell_capacity,
        item_capacity;
};

struct answer {
    int32_t label;         /* a column of the model, or -1 */
    const double *targets; /* as they are stored; or NULL */
};

/* Checks every byte, and that the data suits the model. Close it even on failure. */
int feed_open(struct feed *feed, const struct model *model, char *const *paths, size_t count);
void feed_close(struct feed *feed);
struct answer feed_answer(const struct feed *feed, uint64_t row);

/* 1 with the place of a feature whose spread would drown in bf16's rounding, or else 0. */
int feed_find_lost_in_bf16(const struct feed *feed, size_t *place);

/* `memory` is in bytes, and must hold two blocks: one in use, and one on its way. */
void feed_plan(struct feed *feed, size_t batch, size_t memory, bool shuffled);
/* Fills a block buffer with one block of the epoch that `key` stands for. */
int feed_pack(const struct feed *feed, struct block_buffer *buffer, size_t block, uint64_t key);
void block_buffer_free(struct block_buffer *buffer);

static inline size_t feed_feature_bytes(const struct feed *feed)
{
    return feed->rows * feed->feature_count * sizeof *feed->features;
}

#endif
