/*
 * What sets L-SHADE (Tanabe and Fukunaga, 2014) apart: controls drawn around those that have won,
 * mutants that lean towards the best members, and a population that shrinks as the budget is spent.
 *
 * Its arrays are in the population's arena, and a mutation points into them.
 */
#ifndef EVOLVE_LSHADE_H
#define EVOLVE_LSHADE_H

#include "evolve/population.h"

struct mutation {
    const double *leader, *plus, *minus;
    struct control control;
};

void lshade_start(struct population *population);
struct mutation lshade_draw(const struct population *population, uint32_t member, uint32_t key);
/* Before the trials that have these values replace their parents. */
void lshade_learn(struct population *population, const double *values, size_t count);
/* After they have. */
void lshade_shrink(struct population *population);

#endif
