/*
 * Finds the columns that normalisation flattens: those whose spread is all due to a few outliers,
 * such as a code of 99999 for "unknown". It keeps an evenly spaced sample of the rows to tell.
 *
 * A sample starts as all zeros, and owns its values.
 */
#ifndef TENSOR_OUTLIERS_H
#define TENSOR_OUTLIERS_H

#include "tensor/moments.h"
#include "tensor/schema.h"

struct row_sample {
    double *values;
    size_t width, count, capacity;
    uint64_t seen, stride;
};

/* Only rows that are vectors are kept, and no bytes, which have no room for an outlier. */
int row_sample_start(struct row_sample *sample, const struct schema *schema);
void row_sample_add(struct row_sample *sample, const void *values, enum dtype type, size_t rows);
/* One warning, which names the first such column. `moments` are those of all the rows. */
void warn_of_outliers(const struct row_sample *sample, const struct moments *moments,
                      const struct schema *schema, const char *file);
void row_sample_free(struct row_sample *sample);

#endif
