/*
 * The outer optimiser of rounds by updates: Nesterov's momentum on the workers' mean change.
 *
 * The inputs of a layer share a large mean, so the loss curves far more steeply along the mean of
 * a row of weights than across it. Each worker goes all the way there within a round, and momentum
 * on top of that only overshoots. So rows are centred before they feed the velocity, and their
 * means move by the plain average.
 */
#ifndef DIST_OUTER_H
#define DIST_OUTER_H

#include "base/pool.h"
#include "model/model.h"

struct outer_step {
    struct model *model;
    float *velocity; /* trained_count values a member */
    float *sum;      /* laid out as the weights; the step empties it */
    float scale;     /* that makes a mean of the sum */
    float momentum;
};

/* The result does not depend on how many threads there are. */
void outer_step(struct pool *pool, const struct outer_step *step);

#endif
