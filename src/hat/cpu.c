/*
 * backend.h on a team of threads. Each sum is one thread's, and is taken in an order that the data
 * alone decides, so the number of threads changes no bit of a result.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "hat/backend.h"
#include "kernels/hat/sums.h"

/*
 * Neighbouring strides read nearly the same three stretches of the phase. So a thread takes a band
 * of strides through one stretch of terms at a time, and all but the first find them in L1.
 */
enum { BAND_STRIDES = 32, STRETCH_TERMS = 1024 };

struct hat_backend {
    struct hat_setup setup;
    struct spread *spreads;
    const struct phase *phases;
    size_t points;
};

static int init_device(void)
{
    return 0;
}

static void destroy(struct hat_backend *backend)
{
    if (backend)
        free(backend->spreads);
    free(backend);
}

static struct hat_backend *create(const struct hat_setup *setup)
{
    struct hat_backend *backend = allocate(1, sizeof *backend);
    if (!backend || !(backend->spreads =
                          allocate(setup->pair_count * setup->elements, sizeof(struct spread)))) {
        destroy(backend);
        return NULL;
    }
    backend->setup = *setup;
    return backend;
}

struct rows_job {
    const struct hat_backend *backend;
    const struct row_block *block;
};

/* The pairs of one tile follow each other, while its rows are in cache. */
static void add_tiles(void *context, size_t member)
{
    const struct rows_job *job = context;
    const struct hat_setup *setup = &job->backend->setup;
    const struct row_block *block = job->block;
    size_t tiles = divide_up(setup->elements, SPREAD_COLUMNS);
    struct range own = share_of(tiles * setup->pair_count, 1, member, pool_size(setup->pool));
    for (size_t task = own.first; task < own.first + own.count; task++) {
        size_t pair = task % setup->pair_count, column = task / setup->pair_count * SPREAD_COLUMNS;
        const double *corner = block->values + column;
        spreads_add(job->backend->spreads + pair * setup->elements + column,
                    corner + setup->pairs[pair].first * block->source_stride,
                    corner + setup->pairs[pair].second * block->source_stride,
                    (struct grid){block->rows, smaller(SPREAD_COLUMNS, setup->elements - column),
                                  setup->elements});
    }
}

static int add_rows(struct hat_backend *backend, const struct row_block *block)
{
    pool_run(backend->setup.pool, add_tiles, &(struct rows_job){backend, block});
    return 0;
}

static const struct spread *get_spreads(struct hat_backend *backend)
{
    return backend->spreads;
}

static int load_phases(struct hat_backend *backend, const struct phase *phases, size_t points)
{
    backend->phases = phases;
    backend->points = points;
    return 0;
}

struct strides_job {
    const struct hat_backend *backend;
    const size_t *strides;
    size_t count;
    struct allan_sum *sums;
    atomic_size_t next_task;
};

static void sum_band(struct allan_sum *sums, struct phase phase, size_t points,
                     const size_t *strides, size_t count)
{
    for (size_t first = 0; first + 2 * strides[0] < points; first += STRETCH_TERMS) {
        for (size_t i = 0; i < count && first + 2 * strides[i] < points; i++) {
            size_t terms = smaller(STRETCH_TERMS, points - 2 * strides[i] - first);
            sums[i] = allan_sum_of(sums[i], allan_terms(phase, strides[i], first, terms));
        }
    }
}

/* Long strides have few terms, so threads take bands as they come free. */
static void sum_bands(void *context, size_t member)
{
    (void)member;
    struct strides_job *job = context;
    const struct hat_backend *backend = job->backend;
    size_t pairs = backend->setup.pair_count, bands = divide_up(job->count, BAND_STRIDES);
    for (size_t task; (task = atomic_fetch_add(&job->next_task, 1)) < bands * pairs;) {
        size_t pair = task / bands, first = task % bands * BAND_STRIDES;
        size_t count = smaller(BAND_STRIDES, job->count - first);
        struct allan_sum sums[BAND_STRIDES] = {0};
        sum_band(sums, backend->phases[pair], backend->points, job->strides + first, count);
        for (size_t i = 0; i < count; i++)
            job->sums[(first + i) * pairs + pair] = sums[i];
    }
}

static int sum_strides(struct hat_backend *backend, const size_t *strides, size_t count,
                       struct allan_sum *sums)
{
    struct strides_job job = {backend, strides, count, sums, 0};
    pool_run(backend->setup.pool, sum_bands, &job);
    return 0;
}

const struct hat_backend_table hat_cpu_backend = {
    .init_device = init_device,
    .create = create,
    .add_rows = add_rows,
    .get_spreads = get_spreads,
    .load_phases = load_phases,
    .sum_strides = sum_strides,
    .destroy = destroy,
};
