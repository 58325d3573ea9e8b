/*
 * A run: consecutive rows, with their answers. Readers give runs and writers take them.
 *
 * In sequence data a run lies within one item, and a long item takes several runs. Otherwise
 * every row is an item, and a run that has a name has one row. A run owns nothing.
 */
#ifndef TENSOR_RUN_H
#define TENSOR_RUN_H

#include "tensor/values.h"

struct run {
    size_t count;
    enum dtype type;
    const void *values;
    const int32_t *labels; /* one a row, or NULL */
    const double *targets; /* target_count a row, or NULL */
    const char *name;      /* of the item, in the run that begins it; else NULL */
    bool begins, ends;     /* the item; writers work out `begins` for themselves */
};

#endif
