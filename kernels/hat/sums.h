/*
 * The inner loops of nn-hat. The caller owns every array.
 */
#ifndef HAT_SUMS_H
#define HAT_SUMS_H

#include "kernels/common/simd.h"
#include "kernels/hat/pairs.h"

enum { SPREAD_COLUMNS = 256 };

/* Adds each column of `first` less `second` to its own spread. At most SPREAD_COLUMNS of them. */
void spreads_add(struct spread *spreads, const double *first, const double *second,
                 struct grid grid);

/* The `count` second differences that begin at `first` and after it. */
struct allan_sum allan_terms(struct phase phase, size_t stride, size_t first, size_t count);

#endif
