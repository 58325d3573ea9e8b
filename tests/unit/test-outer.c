/* The outer optimiser of nn-train-dist, against its formula in double precision. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "dist/outer.h"
#include "dist/subspace.h"
#include "model/graph.h"

/* Rows of 101 and 70 are deflated, and rows of 5 are not. */
static const char *const LAYERS = "members:2 dense:70 relu dense:5 batchnorm relu dense";
static const float SCALE = 0.25f, MOMENTUM = 0.75f;

static float change_at(size_t place)
{
    return 3 + (float)random_normal(1, place);
}

/* From weights of zero, two steps: the second change is `again` times the first. */
static void step_twice(struct model *model, size_t threads, bool deflates, float again)
{
    *model = (struct model){.schema = {.answers = ANSWERS_TARGETS, .target_count = 1}};
    assert_true(shape_parse("101", &model->schema.shape));
    assert_true(graph_parse(model, &LAYERS, 1) == 0 && model_lay_out(model) == 0);
    model->lineage.round.count = 128;
    struct pool *pool = pool_create(threads);
    float *velocity = arena_allocate(&model->arena, model->weight_count, sizeof *velocity);
    float *sum = arena_allocate(&model->arena, model->weight_count, sizeof *sum);
    float *scratch = arena_allocate(&model->arena, 2 * model->weight_count, sizeof *scratch);
    for (size_t step = 0; step < 2; step++) {
        for (size_t i = 0; i < model->weight_count; i++)
            sum[i] = change_at(i) * (step ? again : 1);
        outer_step(pool,
                   &(struct outer_step){model, velocity, sum, scratch, SCALE, MOMENTUM, deflates});
        assert_true(sum[0] == 0);
    }
    pool_destroy(pool);
}

static double expected(const struct parameter *parameter, size_t first, size_t i)
{
    size_t width = parameter->count / parameter->shape.axis[0];
    double change = change_at(first + i), centre = 0;
    if (parameter->role == PARAMETER_MEAN || parameter->role == PARAMETER_VARIANCE)
        return 0;
    for (size_t j = 0; width > 5 && j < width; j++)
        centre += change_at(first + i / width * width + j) / (double)width;
    return SCALE * (2 * change + MOMENTUM * (2 + MOMENTUM) * (change - centre));
}

static void the_means_of_long_rows_gain_no_momentum(void **state)
{
    (void)state;
    struct model model;
    step_twice(&model, 1, false, 1);
    for (size_t member = 0; member < model.members; member++) {
        for (size_t place = 0; place < model.parameter_count; place++) {
            const struct parameter *parameter = &model.parameters[place];
            size_t first = member * (model.weight_count / model.members) + parameter->offset;
            for (size_t i = 0; i < parameter->count; i++)
                assert_true(fabs(model.weights[first + i] - expected(parameter, first, i)) < 1e-5);
        }
    }
    model_free(&model);
}

/* The part of a row that lies in a subspace. */
static void part_along(struct subspace subspace, const float *row, float *part)
{
    float coordinates[1 + 16];
    subspace_project(subspace, row, coordinates);
    subspace_add(subspace, coordinates, part);
}

/* `again` is the second change as a multiple of the first, and `kept` the share of its momentum. */
static void check_deflated(float again, double kept)
{
    enum { OUTPUTS = 70, INPUTS = 101, RANK = OUTPUTS / 8 };
    static float changes[OUTPUTS * INPUTS], basis[(1 + 2 * RANK) * INPUTS];
    struct model model;
    step_twice(&model, 3, true, again);
    size_t first = model.parameters[0].offset;
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        changes[i] = change_at(first + i);
    struct subspace leading = {basis, RANK, INPUTS};
    subspace_find(leading, changes, OUTPUTS, 0);
    double gain = 1.25 * MOMENTUM, velocity = MOMENTUM + again;
    for (size_t row = 0; row < COUNT_OF(changes); row += INPUTS) {
        float along[INPUTS] = {0}, mean[INPUTS] = {0};
        part_along(leading, changes + row, along);
        part_along((struct subspace){basis, 0, INPUTS}, changes + row, mean);
        for (size_t i = 0; i < INPUTS; i++) {
            double change = changes[row + i], across = change - along[i];
            double wanted = (1 + again) * change + gain * (1 + velocity) * across +
                            gain * velocity * kept * (along[i] - mean[i]);
            assert_true(fabs(model.weights[first + row + i] - SCALE * wanted) < 1e-4);
        }
    }
    model_free(&model);
}

static void leading_directions_keep_their_momentum_only_while_the_change_persists(void **state)
{
    (void)state;
    check_deflated(1, 1);
    check_deflated(-2, 0);
}

enum { ROWS = 90, WIDTH = 150, STRONG = 3, SOUGHT = 6 };

/* Of the matrix's squared length, the share that its subspace lacks. */
static double share_left(const float *matrix)
{
    static float basis[(1 + 2 * SOUGHT) * WIDTH];
    struct subspace subspace = {basis, SOUGHT, WIDTH};
    double left = 0, whole = 1e-30;
    subspace_find(subspace, matrix, ROWS, 77);
    for (const float *row = matrix; row < matrix + (size_t)ROWS * WIDTH; row += WIDTH) {
        float along[WIDTH] = {0};
        part_along(subspace, row, along);
        for (size_t i = 0; i < WIDTH; i++) {
            left += pow(row[i] - along[i], 2);
            whole += pow(row[i], 2);
        }
    }
    return left / whole;
}

static double share_left_of(double strength, double noise)
{
    static float matrix[ROWS * WIDTH];
    for (size_t i = 0; i < COUNT_OF(matrix); i++) {
        double value = noise * random_normal(2, i);
        for (size_t k = 0; k < STRONG; k++)
            value += strength * random_normal(3 + k, i / WIDTH) * random_normal(9 + k, i % WIDTH);
        matrix[i] = (float)value;
    }
    return share_left(matrix);
}

static void a_subspace_takes_the_strong_directions_and_leaves_the_noise(void **state)
{
    (void)state;
    double mixed = share_left_of(1, 0.5), noise = 0.25 / (STRONG + 0.25);
    assert_true(mixed > 0.7 * noise && mixed < 1.1 * noise);
    assert_true(share_left_of(0, 1) > 0.8);
    /* With fewer directions than are sought, or none, as in a frozen layer. */
    assert_true(share_left_of(1, 0) < 1e-6);
    assert_true(share_left_of(0, 0) == 0);
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    struct model alone, shared;
    step_twice(&alone, 1, true, 1);
    step_twice(&shared, 7, true, 1);
    assert_memory_equal(alone.weights, shared.weights, alone.weight_count * sizeof(float));
    model_free(&alone);
    model_free(&shared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_means_of_long_rows_gain_no_momentum),
        cmocka_unit_test(leading_directions_keep_their_momentum_only_while_the_change_persists),
        cmocka_unit_test(a_subspace_takes_the_strong_directions_and_leaves_the_noise),
        cmocka_unit_test(threads_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
