/*
 * The outer optimiser of rounds by updates: Nesterov's momentum on the workers' mean change, but
 * only in the directions in which the loss is flat.
 *
 * A layer's inputs share a large mean, and vary most in a few directions, so the loss curves far
 * more steeply along those than across them. Each worker goes all the way there within a round, and
 * momentum on top of that only overshoots. So in those directions a row of weights moves by the
 * plain average; and the rest, where sixteen workers get hardly further than one, can take a longer
 * step. The steep directions are sought among the leading singular vectors of the change itself,
 * anew in each round, so there is nothing more to save. But the way off a plateau is such a vector
 * too. Along that, one change follows another, whereas along a steep one it undoes the last one's
 * noise; so each keeps as much of its momentum as the change there agrees with the velocity.
 */
#ifndef DIST_OUTER_H
#define DIST_OUTER_H

#include "base/pool.h"
#include "model/model.h"

struct outer_step {
    struct model *model;
    float *velocity; /* trained_count values a member */
    float *sum;      /* laid out as the weights; the step empties it */
    float *scratch;  /* twice as large as that */
    float scale;     /* that makes a mean of the sum */
    float momentum;
    bool deflates; /* else the mean of a row is its only steep direction */
};

/* The result does not depend on how many threads there are. */
void outer_step(struct pool *pool, const struct outer_step *step);

#endif
