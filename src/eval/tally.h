/*
 * The counts and sums from which a model's figures of merit are worked out.
 *
 * A tally borrows its model, and owns the rest. A *verdict* is the choice of one class: for a row,
 * or with `per_item` for an item, which is judged by the sum of its rows' outputs. A row without an
 * answer has no part in anything but `unanswered`.
 */
#ifndef EVAL_TALLY_H
#define EVAL_TALLY_H

#include "eval/ranking.h"
#include "eval/reservoir.h"
#include "tensor/moments.h"

enum { MOST_CONFUSED_CLASSES = 4096 };

struct class_counts {
    uint64_t actual, predicted, correct; /* verdicts */
};

struct target_errors {
    double squares, sizes; /* summed, in the user's units */
};

struct tally {
    const struct model *model;
    bool per_item, keeps_confusion;

    uint64_t rows, correct, unanswered;
    double loss;        /* summed over the rows whose answers the model knows */
    uint64_t strangers; /* rows of a class that the model lacks */

    uint64_t items, items_correct;
    bool items_mixed; /* some item's rows differ in label */
    int32_t item_class;
    size_t item_rows;
    double *row_scores, *item_scores;

    struct names classes; /* the model's, and then the strangers' */
    struct class_counts *counts;
    uint64_t *ranks;     /* verdicts in which the true class came first, second, ... */
    uint64_t *confusion; /* a row for each of `classes`, and a column for each of the model's */
    size_t count_capacity, confusion_capacity;

    /* For a model with two classes. */
    size_t positive;        /* the second, unless the caller changes it */
    struct ranking ranking; /* of the verdicts, by that class's posterior, and without strangers */

    struct target_errors *errors;
    struct moments answers; /* of the targets */
};

/* Free the tally even on failure. */
int tally_create(struct tally *tally, const struct model *model, bool per_item, bool confusion);
/* Runs the model over all the data. Any `sample` is offered the rows that count in the loss. */
int tally_data(struct tally *tally, struct inference *inference, struct reservoir *sample);
void tally_free(struct tally *tally);

/* For a row whose answer the model knows. */
double prediction_loss(const struct model *model, const struct prediction *row);

#endif
