/*
 * An evenly spread sample of a stream's rows, in doubles and in constant memory.
 *
 * A sample owns its values. One that is all zeros takes no rows, and may be freed.
 */
#ifndef TENSOR_SAMPLE_H
#define TENSOR_SAMPLE_H

#include "tensor/values.h"

struct row_sample {
    double *values;
    size_t width, count, capacity;
    uint64_t seen, stride;
};

/* It holds all the rows while they are fewer than `capacity`, and then at least half as many. */
int row_sample_start(struct row_sample *sample, size_t width, size_t capacity);
void row_sample_add(struct row_sample *sample, const void *values, enum dtype type, size_t rows);
void row_sample_free(struct row_sample *sample);

#endif
