/*
 * How well a model's predictions match the answers. A tally borrows its model, and owns the rest.
 */
#ifndef EVAL_TALLY_H
#define EVAL_TALLY_H

#include "eval/inference.h"

struct tally {
    const struct model *model;
    uint64_t rows, correct;
    double loss;          /* over the rows whose answers the model knows */
    double squared_error; /* in the user's units */
    uint64_t strangers;   /* rows of a class that the model lacks */
    int32_t stranger;     /* the first such label */

    /* An item is judged by the sum of its rows' outputs, if they all have one label. */
    uint64_t items, items_correct;
    bool items_mixed;
    int32_t item_label;
    double *item_sums;
};

/* Runs the model over all the data. Free the tally even on failure. */
int tally_data(struct tally *tally, struct inference *inference);
/* Sets a key for each figure that applies. */
void tally_report(const struct tally *tally, struct meta *report);
void tally_free(struct tally *tally);

#endif
