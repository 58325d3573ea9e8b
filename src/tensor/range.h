/*
 * A range: consecutive rows, with their answers. Readers give ranges and writers take them.
 *
 * In sequence data a range lies within one item, and a long item takes several ranges. Otherwise
 * every row is an item, and a range that has a name has one row. A range owns nothing.
 */
#ifndef TENSOR_RANGE_H
#define TENSOR_RANGE_H

#include "tensor/values.h"

struct row_range {
    size_t count;
    enum dtype type;
    const void *values;
    const int32_t *labels; /* one a row, or NULL */
    const double *targets; /* target_count a row, or NULL */
    const char *name;      /* of the item, in the range that begins it; else NULL */
    bool begins, ends;     /* the item; writers work out `begins` for themselves */
};

#endif
