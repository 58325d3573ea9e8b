/*
 * A model on a machine: a back end for each of its members, side by side on threads. Most models
 * have one member, for which this only passes the calls on.
 *
 * Rows can be held out of training to validate on. Each member holds out others, so that together
 * they learn from all. An ensemble borrows as a back end does: see model/backend.h.
 */
#ifndef BACKEND_ENSEMBLE_H
#define BACKEND_ENSEMBLE_H

#include "model/backend.h"

enum rows_wanted { ROWS_ALL, ROWS_KEPT, ROWS_HELD_OUT };

/* Sums over some rows, or over some items' answers, as a mean of the members'. */
struct totals_of_rows {
    double rows, loss, correct;
};

struct ensemble;

/* `holdout` is the share of the rows that each member holds out. */
struct ensemble *ensemble_create(const struct backend_table *table,
                                 const struct backend_setup *setup, double holdout);
void ensemble_destroy(struct ensemble *ensemble);

int ensemble_put_state(struct ensemble *ensemble);
int ensemble_get_state(struct ensemble *ensemble);
int ensemble_load(struct ensemble *ensemble, size_t slot, const struct block *block,
                  enum rows_wanted wanted);
/*
 * Steps and scores count all of a block's rows. A member takes its share of the rows that it has.
 */
int ensemble_train(struct ensemble *ensemble, const struct step *steps, size_t count,
                   struct score *scores);
/* Adds the scores of the first `rows` that each member has in a slot, or of all that it has. */
int ensemble_score(struct ensemble *ensemble, size_t slot, size_t rows,
                   struct totals_of_rows *totals);
/*
 * For one batch, or the one item in the slot: `rows` rows of the mean outputs of all members and
 * views. After a softmax, that mean's logarithms.
 */
int ensemble_predict(struct ensemble *ensemble, size_t slot, size_t rows, float *outputs);

#endif
