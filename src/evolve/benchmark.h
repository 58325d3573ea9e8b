/*
 * A function of the CEC 2013 benchmark with its data, and its values and searches on CPU threads.
 *
 * A benchmark owns its arrays until benchmark_free(), which suits one that is all zeros too.
 */
#ifndef EVOLVE_BENCHMARK_H
#define EVOLVE_BENCHMARK_H

#include "base/memory.h"
#include "base/pool.h"
#include "evolve/search.h"

enum { BENCHMARK_FUNCTIONS = 28, BENCHMARK_MOST_DIMENSION = 100 };

struct benchmark {
    int number, dimension;
    double lower[BENCHMARK_MOST_DIMENSION], upper[BENCHMARK_MOST_DIMENSION];
    double *data; /* as common/cec.h lays it out */
    size_t data_count;
    struct arena arena;
};

/*
 * `number` counts from 1, and `dimension` is 2 or more. Shifts and rotations come from the
 * organisers' files in `folder`, or from the seed where that is NULL.
 */
int benchmark_load(struct benchmark *benchmark, int number, int dimension, const char *folder,
                   uint64_t seed);
void benchmark_free(struct benchmark *benchmark);

void benchmark_evaluate(const struct benchmark *benchmark, const double *points, size_t count,
                        double *values);
/* Gives what search_in_step() would, whatever the size of the pool. */
int benchmark_search(const struct benchmark *benchmark, const struct search *search,
                     struct pool *pool, size_t runs, double *points, double *values);

#endif
