#include "evolve/search.h"

#include <stdlib.h>

#include "evolve/population.h"

size_t search_population(const struct search *search)
{
    if (search->population)
        return search->population;
    /* A small budget goes about equally to members and to generations. */
    size_t affordable = (size_t)(1.5 * sqrt((double)search->evaluations));
    size_t usual = search->algorithm == SEARCH_LSHADE ? 18 * search->dimension : 100;
    return larger(smaller(affordable, usual), LEAST_POPULATION);
}

/* A population's size follows from the settings alone, so all the runs are due the same number. */
static int evolve(struct population *populations, size_t runs, struct objective objective)
{
    size_t dimension = populations->search->dimension, most = runs * populations->size;
    double *trials = allocate(most, dimension * sizeof *trials);
    double *values = allocate(most, sizeof *values);
    int result = trials && values ? 0 : -1;
    for (size_t count; result == 0 && (count = population_due(populations)) > 0;) {
        for (size_t run = 0; run < runs; run++)
            population_propose(&populations[run], trials + run * count * dimension);
        result = objective.evaluate(objective.context, trials, runs * count, values);
        for (size_t run = 0; result == 0 && run < runs; run++)
            population_select(&populations[run], trials + run * count * dimension,
                              values + run * count);
    }
    free(trials);
    free(values);
    return result;
}

int search_in_step(const struct search *search, struct objective objective, size_t first_run,
                   size_t runs, double *points, double *values)
{
    struct population *populations = allocate(runs, sizeof *populations);
    if (!populations)
        return -1;
    int result = 0;
    for (size_t run = 0; result == 0 && run < runs; run++)
        result = population_start(&populations[run], search, first_run + run);
    if (result == 0 && runs > 0)
        result = evolve(populations, runs, objective);
    for (size_t run = 0; run < runs; run++) {
        if (result == 0)
            values[run] = population_best(&populations[run], points + run * search->dimension);
        population_free(&populations[run]);
    }
    free(populations);
    return result;
}

struct callback {
    double (*function)(void *context, const double *point);
    void *context;
    size_t dimension;
};

static int call_for_each(void *context, const double *points, size_t count, double *values)
{
    const struct callback *callback = context;
    for (size_t i = 0; i < count; i++)
        values[i] = callback->function(callback->context, points + i * callback->dimension);
    return 0;
}

int search_minimise(const struct search *search,
                    double (*function)(void *context, const double *point), void *context,
                    double *point, double *value)
{
    struct callback callback = {function, context, search->dimension};
    return search_in_step(search, (struct objective){call_for_each, &callback}, 0, 1, point, value);
}
