/*
 * One run of a search, a generation at a time: it proposes points, and is told their values.
 *
 * A population borrows its settings, and owns its arrays until population_free().
 */
#ifndef EVOLVE_POPULATION_H
#define EVOLVE_POPULATION_H

#include "base/memory.h"
#include "evolve/search.h"
#include "kernels/evolve/breed.h"

enum { SHADE_MEMORIES = 6 };

struct rank {
    double value;
    uint32_t member;
};

/* What L-SHADE adds: the controls that have won of late, and the parents that have lost. */
struct history {
    struct control memory[SHADE_MEMORIES];
    size_t next_memory;
    double *archive;
    size_t archived;
    struct rank *ranks; /* the members, best first */
};

struct population {
    const struct search *search;
    uint32_t key, generation;
    size_t size, evaluated;
    double *members, *values;
    struct control *controls, *tried; /* each member's own, and its present trial's */
    struct history history;
    struct arena arena;
};

/* The members are then in place, but have no values. Free it even if this fails. */
int population_start(struct population *population, const struct search *search, size_t run);
/* How many points the next generation has: 0 when the budget is spent. */
size_t population_due(const struct population *population);
/* Writes that many rows. */
void population_propose(struct population *population, double *trials);
void population_select(struct population *population, const double *trials, const double *values);
/* Copies out the best member, and returns its value. */
double population_best(const struct population *population, double *point);
void population_free(struct population *population);

static inline double *population_member(const struct population *population, size_t member)
{
    return population->members + member * population->search->dimension;
}

#endif
