/*
 * The CUDA kernels of nn-hat, as C sees them. Each function only enqueues, on the default stream;
 * a failure shows in the runtime's last error. Every pointer is to device memory that the caller
 * owns. The order of every sum follows from the sizes alone, so results repeat to the bit.
 */
#ifndef HAT_CUDA_SUMS_H
#define HAT_CUDA_SUMS_H

#include <stddef.h>

#include "kernels/hat/pairs.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Rows of a few elements could not keep a GPU busy, so `folds` of them are taken as one. */
struct folded_spreads {
    const struct pair *pairs;
    size_t pair_count, elements, folds;
    struct spread *spreads; /* folds by pairs by elements */
};

size_t spread_folds(size_t pair_count, size_t elements);
/* The rows to add at once, so that the sweep over the spreads is a small share of the work. */
size_t spread_heap_rows(size_t source_count, size_t elements);
/* Source S has its rows from values + S * source_stride. */
void spreads_add_rows(const struct folded_spreads *folded, const double *values,
                      size_t source_stride, size_t rows);
/* Merges all the folds into the first. */
void spreads_unfold(const struct folded_spreads *folded);

struct allan_batch {
    const struct phase *phases; /* for each pair */
    const size_t *strides;      /* rising */
    size_t pair_count, points, stride_count;
    struct allan_sum *parts; /* room to work in */
    struct allan_sum *sums;  /* the result: strides by pairs */
};

/* Enough parts for any batch of up to so many strides. */
size_t allan_part_count(size_t pair_count, size_t stride_count);
void allan_sum_batch(const struct allan_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
