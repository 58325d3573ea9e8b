/*
 * nn-hat's sums on the GPU against those on the CPU. Speaks TAP.
 * With an operand, for a sanitizer to watch, it leaves out the large cases.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "hat/backend.h"
#include "hat/estimator.h"

static const double TOLERANCE = 1e-12;
static const struct hat_backend_table *const tables[] = {&hat_cpu_backend, &hat_cuda_backend};

static struct pair pairs[MOST_SOURCES * MOST_SOURCES / 2];
static struct pool *pool;
static int failures;

static void insist(bool succeeded)
{
    if (succeeded)
        return;
    printf("not ok - %s\n", error_message());
    exit(1);
}

static struct hat_setup setup_of(size_t sources, size_t elements)
{
    size_t count = 0;
    for (uint32_t first = 0; first < sources; first++)
        for (uint32_t second = first + 1; second < sources; second++)
            pairs[count++] = (struct pair){first, second};
    return (struct hat_setup){pool, pairs, count, sources, .elements = elements};
}

/* The worst so far, where NaN agrees only with NaN. */
static double worse(double worst, double found, double wanted)
{
    if (found == wanted || (isnan(found) && isnan(wanted)))
        return worst;
    double distance = fabs(found / wanted - 1);
    return isnan(distance) ? INFINITY : fmax(worst, distance);
}

static const char *verdict(double worst)
{
    failures += worst > TOLERANCE;
    return worst > TOLERANCE ? "not ok" : "ok";
}

static const struct map_case {
    size_t sources, elements, rows, blocks;
    double gaps;
    bool large;
} map_cases[] = {
    {2, 1, 1, 1, 0, false},         {3, 1, 1001, 3, 0.1, false},    {3, 512, 128, 5, 0, false},
    {4, 531, 7, 9, 0.6, false},     {7, 33, 1, 40, 0.1, false},     {3, 50001, 4, 3, 0.1, false},
    {100, 65, 5, 2, 0.1, true},     {3, 64800, 7, 100, 0.05, true}, /* over twice the heap */
    {3, 7, 100003, 40, 0.05, true},
};

/* Each source lies 1e9 from the last. Blocks overlap, a row apart, so that no two are alike. */
static void compare_spreads(const struct map_case *map)
{
    struct hat_setup setup = setup_of(map->sources, map->elements);
    size_t stride = (map->rows + map->blocks) * map->elements;
    double *values = allocate(map->sources * stride, sizeof *values);
    insist(values);
    setup.room = values;
    setup.room_size = map->sources * stride * sizeof *values;
    for (size_t source = 0, at = 0; source < map->sources; source++)
        for (size_t i = 0; i < stride; i++, at++)
            values[at] = random_uniform(1, at) < map->gaps
                             ? NAN
                             : 1e9 * (double)source + random_uniform(2, at);

    struct hat_backend *backends[2];
    const struct spread *found[2];
    for (size_t i = 0; i < 2; i++) {
        insist((backends[i] = tables[i]->create(&setup)));
        for (size_t block = 0; block < map->blocks; block++) {
            struct row_block rows = {values + block * map->elements, stride, map->rows};
            insist(tables[i]->add_rows(backends[i], &rows) == 0);
        }
        insist((found[i] = tables[i]->get_spreads(backends[i])));
    }
    double worst = 0;
    for (size_t i = 0; i < setup.pair_count * map->elements; i++) {
        worst = worse(worst, found[1][i].count, found[0][i].count);
        worst = worse(worst, sample_variance(found[1][i]), sample_variance(found[0][i]));
    }
    printf("%s - spreads of %zu sources, %zu elements and %zu rows (%.0e)\n", verdict(worst),
           map->sources, map->elements, map->rows * map->blocks, worst);
    for (size_t i = 0; i < 2; i++)
        tables[i]->destroy(backends[i]);
    free(values);
}

/* Strides run from `first`, `step` apart, as far as the points or a batch allow. */
static const struct allan_case {
    size_t sources, points, first, step;
    bool large;
} allan_cases[] = {
    {2, 3, 1, 1, false},          {2, 2561, 1, 1, false},       {3, 4099, 700, 1, false},
    {3, 5000, 3, 7, false},       {30, 3001, 1, 1, true},       {3, 300007, 1, 1, true},
    {4, 300007, 148000, 1, true}, {3, 3000017, 1, 99991, true},
};

/* A random walk. The second pair of each three has gaps in its phase, and the third has breaks. */
static struct phase made_phase(struct arena *arena, size_t pair, size_t points)
{
    double *values = arena_allocate(arena, points, sizeof *values), walk = 0;
    double *breaks = arena_allocate(arena, points, sizeof *breaks);
    insist(!arena->failed);
    for (size_t at = 0; at < points; at++) {
        walk += random_uniform(pair, at) - 0.5;
        values[at] = pair % 3 == 1 && at % 97 == 5 ? NAN : walk;
        breaks[at] = pair % 3 == 2 && at > points * 4 / 5;
    }
    return (struct phase){values, pair % 3 ? breaks : NULL};
}

static void compare_allan(const struct allan_case *allan)
{
    struct hat_setup setup = setup_of(allan->sources, 0);
    size_t strides[MOST_STRIDES_AT_ONCE], count = 0;
    for (size_t stride = allan->first; 2 * stride < allan->points && count < COUNT_OF(strides);
         stride += allan->step)
        strides[count++] = stride;
    struct arena arena = {0};
    size_t size = count * setup.pair_count;
    struct phase *phases = arena_allocate(&arena, setup.pair_count, sizeof *phases);
    struct allan_sum *sums = arena_allocate(&arena, 2 * size, sizeof *sums);
    insist(!arena.failed);
    for (size_t i = 0; i < setup.pair_count; i++)
        phases[i] = made_phase(&arena, i, allan->points);

    for (size_t i = 0; i < 2; i++) {
        struct hat_backend *backend = tables[i]->create(&setup);
        insist(backend && tables[i]->load_phases(backend, phases, allan->points) == 0 &&
               tables[i]->sum_strides(backend, strides, count, sums + i * size) == 0);
        tables[i]->destroy(backend);
    }
    double worst = 0;
    for (size_t i = 0; i < size; i++) {
        worst = worse(worst, sums[size + i].count, sums[i].count);
        worst = worse(worst, sums[size + i].squares, sums[i].squares);
    }
    printf("%s - Allan sums of %zu sources and %zu points, at %zu strides from %zu (%.0e)\n",
           verdict(worst), allan->sources, allan->points, count, allan->first, worst);
    arena_free(&arena);
}

int main(int argc, char **argv)
{
    (void)argv;
    insist(hat_cuda_backend.init_device() == 0 && (pool = pool_create(0)));
    for (size_t i = 0; i < COUNT_OF(map_cases); i++)
        if (argc == 1 || !map_cases[i].large)
            compare_spreads(&map_cases[i]);
    for (size_t i = 0; i < COUNT_OF(allan_cases); i++)
        if (argc == 1 || !allan_cases[i].large)
            compare_allan(&allan_cases[i]);
    pool_destroy(pool);
    return failures > 0;
}
