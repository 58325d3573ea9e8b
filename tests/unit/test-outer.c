/* The outer optimiser of nn-train-dist, against its formula in double precision. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "dist/outer.h"
#include "model/graph.h"

/* Rows of 101 and 70 are centred, and rows of 5 are not. */
static const char *const LAYERS = "members:2 dense:70 relu dense:5 batchnorm relu dense";
static const float SCALE = 0.25f, MOMENTUM = 0.75f;

static float change_at(size_t place)
{
    return 3 + (float)random_normal(1, place);
}

/* From weights of zero, two steps with the same change. */
static void step_twice(struct model *model, size_t threads)
{
    *model = (struct model){.schema = {.answers = ANSWERS_TARGETS, .target_count = 1}};
    assert_true(shape_parse("101", &model->schema.shape));
    assert_true(graph_parse(model, &LAYERS, 1) == 0 && model_lay_out(model) == 0);
    struct pool *pool = pool_create(threads);
    float *velocity = arena_allocate(&model->arena, model->weight_count, sizeof *velocity);
    float *sum = arena_allocate(&model->arena, model->weight_count, sizeof *sum);
    for (size_t step = 0; step < 2; step++) {
        for (size_t i = 0; i < model->weight_count; i++)
            sum[i] = change_at(i);
        outer_step(pool, &(struct outer_step){model, velocity, sum, SCALE, MOMENTUM});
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
    step_twice(&model, 1);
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

static void threads_change_no_bit(void **state)
{
    (void)state;
    struct model alone, shared;
    step_twice(&alone, 1);
    step_twice(&shared, 7);
    assert_memory_equal(alone.weights, shared.weights, alone.weight_count * sizeof(float));
    model_free(&alone);
    model_free(&shared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_means_of_long_rows_gain_no_momentum),
        cmocka_unit_test(threads_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
