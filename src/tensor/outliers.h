/*
 * Finds the columns that normalisation flattens: those whose spread is all due to a few outliers,
 * such as a code of 99999 for "unknown". Everything is borrowed.
 */
#ifndef TENSOR_OUTLIERS_H
#define TENSOR_OUTLIERS_H

#include "tensor/moments.h"
#include "tensor/sample.h"
#include "tensor/schema.h"

/*
 * Starts the sample, if the rows are vectors, and not of bytes, which have no room for an outlier.
 */
int sample_for_outliers(struct row_sample *sample, const struct schema *schema);
/* One warning, which names the first such column. `moments` are those of all the rows. */
void warn_of_outliers(const struct row_sample *sample, const struct moments *moments,
                      const struct schema *schema, const char *file);

#endif
