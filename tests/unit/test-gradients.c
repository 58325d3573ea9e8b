/* The CPU back end: gradients against finite differences, and its variants against each other. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "../trial/trial.h"
#include "base/random.h"

enum { SAMPLES = 12, SHORT_STEP = 2 };

/* With no rate and no momentum, a step changes no weight and leaves its gradient as the velocity.
 */
static double loss_and_gradient(struct trial *trial)
{
    struct step step = trial_step(trial, SHORT_STEP, 0);
    struct score score;
    step.update.momentum = 0;
    assert_int_equal(cpu_backend.train(trial->backend, &step, 1, &score), 0);
    return (double)score.loss / step.count;
}

static double loss_with(struct trial *trial, size_t place, float change)
{
    float was = trial->model.weights[place];
    trial->model.weights[place] += change;
    double loss = loss_and_gradient(trial);
    trial->model.weights[place] = was;
    return loss;
}

/* A ReLU's or a pooling's kink may lie within reach on one side, so the other side may answer. */
static bool slope_agrees(struct trial *trial, size_t place, double gradient, float reach)
{
    double here = loss_with(trial, place, 0);
    double above = (loss_with(trial, place, reach) - here) / reach;
    double below = (here - loss_with(trial, place, -reach)) / reach;
    double miss = fmin(fabs((above + below) / 2 - gradient),
                       fmin(fabs(above - gradient), fabs(below - gradient)));
    return miss <= 0.005 * fabs(gradient) + 2e-7 * here / reach;
}

static void check_some(struct trial *trial, const float *gradient, size_t first, size_t count)
{
    for (size_t sample = 0; sample < smaller(SAMPLES, count); sample++) {
        size_t place = first + (count <= SAMPLES ? sample : random_bits(first, sample) % count);
        if (!slope_agrees(trial, place, gradient[place], 0.01f) &&
            !slope_agrees(trial, place, gradient[place], 0.001f) &&
            !slope_agrees(trial, place, gradient[place], 0.0002f))
            fail_msg("%s: weight %zu: the slope is not %g", trial->the_case->layers, place,
                     gradient[place]);
    }
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    for (const struct trial_case *each = trial_cases; each->layers && !each->large; each++) {
        struct trial_case unclipped = *each;
        struct trial trial;
        unclipped.clip = 0;
        trial_start(&trial, &unclipped, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 1);
        const struct model *model = &trial.model;
        float *gradient = test_malloc(model->trained_count * sizeof *gradient);
        loss_and_gradient(&trial);
        memcpy(gradient, model->moments, model->trained_count * sizeof *gradient);
        for (size_t i = 0; i < model->parameter_count; i++)
            if (is_trained(&model->parameters[i]))
                check_some(&trial, gradient, model->parameters[i].offset,
                           model->parameters[i].count);
        test_free(gradient);
        trial_end(&trial);
    }
}

static void clipping_scales_the_gradient_to_its_limit(void **state)
{
    (void)state;
    struct trial_case clipped = {
        "10", "dense:33 batchnorm tanh dense softmax", 4, 12, .type = DTYPE_F32, .clip = 0.01f};
    struct trial_case free = clipped;
    struct trial with, without;
    free.clip = 0;
    trial_start(&with, &clipped, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 3);
    trial_start(&without, &free, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 3);
    loss_and_gradient(&with);
    loss_and_gradient(&without);
    size_t count = with.model.trained_count;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)without.model.moments[i] * without.model.moments[i];
    assert_true(sqrt(squares) > 10 * clipped.clip);
    for (size_t i = 0; i < count; i++)
        without.model.moments[i] *= (float)(clipped.clip / sqrt(squares));
    assert_true(relative_distance(with.model.moments, without.model.moments, count) < 1e-6);
    trial_end(&with);
    trial_end(&without);
}

static void compare_with_one_exact_thread(enum precision precision, size_t threads,
                                          double tolerance)
{
    for (const struct trial_case *each = trial_cases; each->layers && !each->large; each++) {
        struct trial trial, reference;
        trial_start(&trial, each, &cpu_backend, precision, OPTIMIZER_SGD, threads);
        trial_start(&reference, each, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 1);
        trial_train(&trial, 4, 0.01f);
        trial_train(&reference, 4, 0.01f);
        double moments = worst_moment_distance(&trial, &reference);
        double outputs = relative_distance(trial_outputs(&trial), trial_outputs(&reference),
                                           trial.block.count * each->outputs);
        if (!(moments < tolerance && outputs < tolerance / 10))
            fail_msg("%s: moments differ by %g, outputs by %g", each->layers, moments, outputs);
        trial_end(&trial);
        trial_end(&reference);
    }
}

static void threads_do_not_change_the_result(void **state)
{
    (void)state;
    compare_with_one_exact_thread(PRECISION_FP32, 2, 1e-4);
    compare_with_one_exact_thread(PRECISION_FP32, 5, 1e-4);
}

/* Rounding flips a few ReLUs and pooling choices, each of which shows in so small a batch. */
static void bf16_follows_fp32(void **state)
{
    (void)state;
    compare_with_one_exact_thread(PRECISION_BF16, 1, 0.2);
    compare_with_one_exact_thread(PRECISION_BF16, 4, 0.2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(clipping_scales_the_gradient_to_its_limit),
        cmocka_unit_test(threads_do_not_change_the_result),
        cmocka_unit_test(bf16_follows_fp32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
