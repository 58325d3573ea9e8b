/*
 * The phase of each pair of clocks, held whole. The difference is taken first, so what the two
 * have in common never enters a sum.
 *
 * Phases start as all zeros, and own their arrays.
 */
#ifndef HAT_PHASES_H
#define HAT_PHASES_H

#include "hat/estimator.h"
#include "hat/sources.h"

struct phase_store {
    double *values, *breaks;
    size_t capacity;
};

struct phases {
    struct phase *phase; /* for each pair, once they are finished */
    size_t points;

    struct phase_store *stores;
    size_t pair_count;
};

int phases_create(struct phases *phases, const struct estimator *estimator);
/* Adds the sources' present block. */
int phases_add(struct phases *phases, const struct estimator *estimator,
               const struct sources *sources);
/* Frequencies become phases in units of tau0, with one point more. */
int phases_finish(struct phases *phases, bool frequency);
void phases_free(struct phases *phases);

#endif
