/*
 * Minimises a function over a box by differential evolution: DE/rand/1/bin, jDE or L-SHADE.
 *
 * The result depends only on the settings and on the function's values. A value that is not finite
 * counts as the worst. Every pointer is borrowed from the caller, for the length of the call.
 */
#ifndef EVOLVE_SEARCH_H
#define EVOLVE_SEARCH_H

#include <stddef.h>
#include <stdint.h>

#define SEARCH_ALGORITHM_CHOICES "de|jde|lshade"
enum search_algorithm { SEARCH_DE, SEARCH_JDE, SEARCH_LSHADE };

enum { LEAST_POPULATION = 4 };

struct search {
    enum search_algorithm algorithm;
    size_t dimension;
    const double *lower, *upper; /* the box; no point outside it is tried */
    const double *start;         /* a point in the box that is tried first, or NULL */
    size_t evaluations;          /* exactly this many are made in a run */
    size_t population;           /* LEAST_POPULATION or more; 0 for one that suits the budget */
    uint64_t seed;
};

/*
 * Writes the best point to `point`, and its value to `value`: infinity if none was finite.
 * Calls `function` on this thread alone. Fails only for want of memory.
 */
int search_minimise(const struct search *search,
                    double (*function)(void *context, const double *point), void *context,
                    double *point, double *value);

/* A function that takes many points at once, in rows, and that can fail. */
struct objective {
    int (*evaluate)(void *context, const double *points, size_t count, double *values);
    void *context;
};

/*
 * Independent runs, numbered from `first_run`, in step: a generation of them all is one call of the
 * objective. Each run fills a row of `points` and one of `values`, whatever runs are beside it.
 */
int search_in_step(const struct search *search, struct objective objective, size_t first_run,
                   size_t runs, double *points, double *values);

/* The size of the first generation. */
size_t search_population(const struct search *search);

#endif
