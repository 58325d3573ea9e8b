#include "evolve/benchmark.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "evolve/numbers.h"
#include "kernels/evolve/cec.h"

_Static_assert((int)BENCHMARK_FUNCTIONS == CEC_FUNCTIONS, "one list of functions");

enum { ROTATIONS = CEC_MOST_PARTS + 1 };

static const double BOX = 100, SHIFT_BOX = 80;

static void fill_tables(struct benchmark *benchmark)
{
    int padded = TEAM_PADDED(benchmark->dimension), last = benchmark->dimension - 1;
    for (int i = 0; i <= last; i++) {
        double *column = benchmark->data + i;
        /* Bracketed as in the organisers' program, since F8 shows the last bit. */
        column[CEC_STRETCH_10 * padded] = pow(10, (double)i / last / 2);
        column[CEC_STRETCH_100 * padded] = pow(100, (double)i / last / 2);
        column[CEC_ELLIPSE * padded] = pow(10, 6.0 * i / last);
        column[CEC_STEEP_SKEW * padded] = 0.5 * i / last;
        column[CEC_GENTLE_SKEW * padded] = 0.2 * i / last;
        column[CEC_ROOTS * padded] = sqrt(i + 1);
        benchmark->lower[i] = -BOX;
        benchmark->upper[i] = BOX;
    }
}

static double *shift_of(const struct benchmark *benchmark, int k)
{
    return benchmark->data + cec_shift_at(benchmark->dimension, k);
}

static double *column_of(const struct benchmark *benchmark, int k, int column)
{
    return benchmark->data + cec_rotation_at(benchmark->dimension, k) +
           column * TEAM_PADDED(benchmark->dimension);
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Gram-Schmidt on normal draws gives every rotation the same chance. */
static void draw_rotation(struct benchmark *benchmark, int k, uint64_t key)
{
    int dimension = benchmark->dimension;
    for (int place = 0; place < dimension; place++) {
        double *column = column_of(benchmark, k, place);
        for (int i = 0; i < dimension; i++)
            column[i] = random_normal(key, place * dimension + i);
        for (int other = 0; other < place; other++) {
            const double *earlier = column_of(benchmark, k, other);
            double overlap = dot(column, earlier, dimension);
            for (int i = 0; i < dimension; i++)
                column[i] -= overlap * earlier[i];
        }
        double length = sqrt(dot(column, column, dimension));
        for (int i = 0; i < dimension; i++)
            column[i] /= length;
    }
}

static void draw_data(struct benchmark *benchmark, uint64_t seed)
{
    uint64_t key = random_bits(seed, UINT64_MAX); /* which no run has */
    for (int k = 0; k < CEC_MOST_PARTS; k++)
        for (int i = 0; i < benchmark->dimension; i++)
            shift_of(benchmark, k)[i] =
                SHIFT_BOX * (2 * random_uniform(random_bits(key, k), i) - 1);
    for (int k = 0; k < ROTATIONS; k++)
        draw_rotation(benchmark, k, random_bits(key, CEC_MOST_PARTS + k));
}

/* The files' lines mean nothing: each is one flat list. */
static int read_list(struct numbers *numbers, const char *path, size_t needed)
{
    if (numbers_read(numbers, path, 0) < 0)
        return -1;
    if (numbers->count < needed)
        return failure("%s: has %zu numbers, and %zu are needed", path, numbers->count, needed);
    return 0;
}

static int read_shifts(struct benchmark *benchmark, const char *path)
{
    size_t dimension = benchmark->dimension;
    struct numbers list = {0};
    int result = read_list(&list, path, CEC_MOST_PARTS * dimension);
    for (int k = 0; result == 0 && k < CEC_MOST_PARTS; k++)
        memcpy(shift_of(benchmark, k), list.value + k * dimension, dimension * sizeof(double));
    free(list.value);
    return result;
}

static int read_rotations(struct benchmark *benchmark, const char *path)
{
    int dimension = benchmark->dimension;
    struct numbers list = {0};
    int result = read_list(&list, path, (size_t)ROTATIONS * dimension * dimension);
    for (int row = 0; result == 0 && row < ROTATIONS * dimension; row++) {
        const double *entries = list.value + row * dimension;
        /* The matrices of another dimension would otherwise pass for these. */
        if (fabs(dot(entries, entries, dimension) - 1) > 1e-3)
            result = failure("%s: does not hold rotations of dimension %d", path, dimension);
        for (int column = 0; column < dimension; column++)
            column_of(benchmark, row / dimension, column)[row % dimension] = entries[column];
    }
    free(list.value);
    return result;
}

int benchmark_load(struct benchmark *benchmark, int number, int dimension, const char *folder,
                   uint64_t seed)
{
    *benchmark = (struct benchmark){
        .number = number,
        .dimension = dimension,
        .data_count = cec_rotation_at(dimension, ROTATIONS),
    };
    benchmark->data = arena_allocate(&benchmark->arena, benchmark->data_count, sizeof(double));
    if (!benchmark->data)
        return -1;
    fill_tables(benchmark);
    if (!folder) {
        draw_data(benchmark, seed);
        return 0;
    }
    char shifts[PATH_MAX + 32], rotations[PATH_MAX + 32];
    snprintf(shifts, sizeof shifts, "%s/shift_data.txt", folder);
    snprintf(rotations, sizeof rotations, "%s/M_D%d.txt", folder, dimension);
    return read_shifts(benchmark, shifts) < 0 ? -1 : read_rotations(benchmark, rotations);
}

void benchmark_free(struct benchmark *benchmark)
{
    arena_free(&benchmark->arena);
}
