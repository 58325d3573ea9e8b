/*
 * Permutation importance: how far a model's loss rises when one column is shuffled among the rows.
 * A column is a table's, with all its one-hot values, or else one value of a vector.
 *
 * The caller sets the first three fields and zeros the rest, which the importance then owns.
 */
#ifndef EVAL_IMPORTANCE_H
#define EVAL_IMPORTANCE_H

#include "eval/reservoir.h"

enum { USUAL_SAMPLE_ROWS = 10000, USUAL_SAMPLE_VALUES = 1 << 23 };

struct column_importance {
    const char *name;
    int32_t column;
    double mean, least, most; /* over the repeats; NaN where there are too few rows to shuffle */
};

struct importance {
    size_t sample_rows; /* 0 for the usual number, or fewer where rows are wide */
    size_t repeats, seed;

    struct names columns;
    int32_t *column_of;               /* each value of a row */
    struct column_importance *ranked; /* one a column; once measured, the greatest first */
    struct reservoir sample;          /* for the caller to fill */
};

/* Refuses a model whose rows have no columns. Free the importance even on failure. */
int importance_create(struct importance *importance, const struct model *model);
/* Refuses data whose rows cannot be shuffled, and otherwise makes the sample ready for it. */
int importance_expect(struct importance *importance, const struct reader *reader);
int importance_measure(struct importance *importance, const struct backend_table *table,
                       struct model *model, size_t threads);
void importance_free(struct importance *importance);

#endif
