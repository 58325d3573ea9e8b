/*
 * What nn-hat needs of a machine: its two heavy loops. The calls are coarse, and the sums stay
 * with the back end between them, so that one with a memory of its own copies each value once.
 *
 * A back end borrows what its setup points to until it is destroyed, the phases while it sums
 * strides, and a block only during the call.
 */
#ifndef HAT_BACKEND_H
#define HAT_BACKEND_H

#include "base/pool.h"
#include "kernels/hat/pairs.h"

enum { MOST_STRIDES_AT_ONCE = 2048 };

/* The same rows of every source. Source S has them, row-major, from values + S * source_stride. */
struct row_block {
    const double *values;
    size_t source_stride, rows;
};

struct hat_setup {
    struct pool *pool;
    const struct pair *pairs;
    size_t pair_count, source_count;
    size_t elements; /* in a row of a block; 0 where only Allan sums are wanted */
    void *room;      /* where the blocks will lie, for a back end to pin; or NULL */
    size_t room_size;
};

struct hat_backend;

struct hat_backend_table {
    /* Starts the machine, or says why it cannot. */
    int (*init_device)(void);
    /* Its spreads start empty. NULL on failure. */
    struct hat_backend *(*create)(const struct hat_setup *setup);

    /* Adds a block to the spread of each pair at each element. */
    int (*add_rows)(struct hat_backend *backend, const struct row_block *block);
    /* After the last block: lends them, pairs by elements. NULL on failure. */
    const struct spread *(*get_spreads)(struct hat_backend *backend);

    /* One for each pair, all of `points` points. */
    int (*load_phases)(struct hat_backend *backend, const struct phase *phases, size_t points);
    /* Fills `sums`, strides by pairs. Strides rise, and twice the last is less than the points. */
    int (*sum_strides)(struct hat_backend *backend, const size_t *strides, size_t count,
                       struct allan_sum *sums);

    void (*destroy)(struct hat_backend *backend);
};

extern const struct hat_backend_table hat_cpu_backend, hat_cuda_backend;

#endif
