/*
 * What nn-init learns of a table's columns, and the encoder that it fits to them. Categories are
 * counted exactly, and numbers are judged by a sample.
 *
 * The statistics borrow their schema, and own the rest. All zeros may be freed.
 */
#ifndef MODEL_COLUMNS_H
#define MODEL_COLUMNS_H

#include "model/encoder.h"
#include "tensor/sample.h"

/* The rows that have one value: their mean answer, and their squared distances from that. */
struct tally {
    double value, rows, mean, squares;
};

/* One field's distinct values, in order. */
struct distribution {
    struct tally *tallies;
    size_t count;
    double rows;
    bool has_gaps;
};

struct column_stats {
    const struct schema *schema;
    struct row_sample sample, answers; /* of the same rows */
    struct tally_table *tallies;       /* one for each column, which only categories use */
};

int column_stats_start(struct column_stats *stats, const struct schema *schema);
/* `answers` has a number for each row, which stands for its label or targets. */
int column_stats_add(struct column_stats *stats, const void *rows, enum dtype type,
                     const double *answers, size_t count);
/* The caller frees its tallies, which are NULL on failure. */
struct distribution distribution_of(const struct column_stats *stats, size_t column,
                                    enum field_kind kind);
/* Fills in the encoder's three arrays. */
int encoder_fit(struct encoder *encoder, const struct column_stats *stats, struct arena *arena);
void column_stats_free(struct column_stats *stats);

#endif
