#include "evolve/population.h"

#include "base/random.h"
#include "evolve/lshade.h"
#include "kernels/common/simd.h"

/* A Latin hypercube: even a handful of members then covers the range of every coordinate. */
static void scatter(struct population *population, uint64_t key)
{
    const struct search *search = population->search;
    for (size_t i = 0; i < search->dimension; i++) {
        uint64_t axis_key = random_bits(key, i);
        double lower = search->lower[i], upper = search->upper[i];
        for (size_t member = 0; member < population->size; member++) {
            double slice = shuffled((uint32_t)axis_key, member, population->size);
            double part = (slice + random_uniform(axis_key, member)) / (double)population->size;
            population_member(population, member)[i] = fmin(lower + part * (upper - lower), upper);
        }
    }
    if (search->start)
        memcpy(population->members, search->start, search->dimension * sizeof(double));
}

int population_start(struct population *population, const struct search *search, size_t run)
{
    uint64_t key = random_bits(search->seed, run);
    size_t size = search_population(search);
    *population = (struct population){.search = search, .key = (uint32_t)key, .size = size};
    struct arena *arena = &population->arena;
    population->members = arena_allocate(arena, size, search->dimension * sizeof(double));
    population->values = arena_allocate(arena, size, sizeof *population->values);
    population->controls = arena_allocate(arena, size, sizeof *population->controls);
    population->tried = arena_allocate(arena, size, sizeof *population->tried);
    if (search->algorithm == SEARCH_LSHADE)
        lshade_start(population);
    if (arena->failed)
        return -1;
    for (size_t member = 0; member < size; member++) {
        population->values[member] = INFINITY;
        population->controls[member] = population->tried[member] = (struct control){0.5, 0.9};
    }
    scatter(population, key);
    return 0;
}

size_t population_due(const struct population *population)
{
    return smaller(population->size, population->search->evaluations - population->evaluated);
}

VECTORISED static void propose_rand_1(struct population *population, size_t count,
                                      double *restrict trial)
{
    const struct search *search = population->search;
    const double *lower = search->lower, *upper = search->upper;
    size_t dimension = search->dimension;
    for (uint32_t member = 0; member < count; member++, trial += dimension) {
        uint32_t key = trial_key(population->key, population->generation, member);
        struct control control = population->controls[member];
        if (search->algorithm == SEARCH_JDE)
            control = population->tried[member] = renewed(control, key);
        struct donors donors = draw_donors(key, member, population->size);
        struct crossing crossing = draw_crossing(key, control.crossover, dimension);
        const double *parent = population_member(population, member);
        const double *base = population_member(population, donors.base);
        const double *plus = population_member(population, donors.plus);
        const double *minus = population_member(population, donors.minus);
        for (size_t i = 0; i < dimension; i++) {
            double mutant = base[i] + control.scale * (plus[i] - minus[i]);
            trial[i] = crossed(crossing, i, parent[i], mutant, lower[i], upper[i]);
        }
    }
}

VECTORISED static void propose_towards_best(struct population *population, size_t count,
                                            double *restrict trial)
{
    const double *lower = population->search->lower, *upper = population->search->upper;
    size_t dimension = population->search->dimension;
    for (uint32_t member = 0; member < count; member++, trial += dimension) {
        uint32_t key = trial_key(population->key, population->generation, member);
        struct mutation drawn = lshade_draw(population, member, key);
        struct crossing crossing = draw_crossing(key, drawn.control.crossover, dimension);
        const double *parent = population_member(population, member);
        population->tried[member] = drawn.control;
        for (size_t i = 0; i < dimension; i++) {
            double step = (drawn.leader[i] - parent[i]) + (drawn.plus[i] - drawn.minus[i]);
            double mutant = parent[i] + drawn.control.scale * step;
            trial[i] = crossed(crossing, i, parent[i], mutant, lower[i], upper[i]);
        }
    }
}

void population_propose(struct population *population, double *trials)
{
    size_t count = population_due(population);
    if (population->generation == 0)
        memcpy(trials, population->members, count * population->search->dimension * sizeof *trials);
    else if (population->search->algorithm == SEARCH_LSHADE)
        propose_towards_best(population, count, trials);
    else
        propose_rand_1(population, count, trials);
}

void population_select(struct population *population, const double *trials, const double *values)
{
    size_t count = population_due(population), dimension = population->search->dimension;
    bool lshade = population->search->algorithm == SEARCH_LSHADE;
    if (lshade)
        lshade_learn(population, values, count);
    for (size_t member = 0; member < count; member++) {
        /* A tie goes to the trial, so that the population drifts across a plateau. */
        if (fitness(values[member]) > population->values[member])
            continue;
        memcpy(population_member(population, member), trials + member * dimension,
               dimension * sizeof *trials);
        population->values[member] = fitness(values[member]);
        population->controls[member] = population->tried[member];
    }
    population->evaluated += count;
    population->generation++;
    if (lshade)
        lshade_shrink(population);
}

double population_best(const struct population *population, double *point)
{
    size_t best = 0;
    for (size_t member = 1; member < population->size; member++)
        if (population->values[member] < population->values[best])
            best = member;
    memcpy(point, population_member(population, best),
           population->search->dimension * sizeof *point);
    return population->values[best];
}

void population_free(struct population *population)
{
    arena_free(&population->arena);
}
