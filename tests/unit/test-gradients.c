/* The CPU back end: gradients against finite differences, and its variants against each other. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "../trial/trial.h"
#include "base/random.h"

enum { SAMPLES = 12, SHORT_STEP = 2, RANDOM_GRAPHS = 100 };
enum { MOST_ROUGH = 5 }; /* among some ten thousand slopes */
static const double CLOSE = 0.005, NEAR = 0.05;

/*
 * The cases that are not large, those of items first, and then random graphs. NULL after the last.
 */
static const struct trial_case *small_case(size_t number)
{
    for (const struct trial_case *each = item_cases; !each->large; each++)
        if (number-- == 0)
            return each;
    size_t listed = 0;
    while (!trial_cases[listed].large)
        listed++;
    if (number < listed)
        return &trial_cases[number];
    return number < listed + RANDOM_GRAPHS ? trial_random_case(number - listed, false) : NULL;
}

/*
 * With no rate and no momentum, a step changes no weight and leaves its gradient as the velocity.
 */
static double loss_and_gradient(struct trial *trial)
{
    struct step step = trial_step(trial, SHORT_STEP, 0);
    struct score score;
    step.update.momentum = 0;
    assert_int_equal(cpu_backend.train(trial->backend, &step, 1, &score), 0);
    return (double)score.loss / (double)trial_answers(trial, &step);
}

static double loss_with(struct trial *trial, size_t place, float change)
{
    float was = trial->model.weights[place];
    trial->model.weights[place] += change;
    double loss = loss_and_gradient(trial);
    trial->model.weights[place] = was;
    return loss;
}

/*
 * How far the gradient is from the slope, as a share of itself, beyond what rounding explains. A
 * ReLU's or a pooling's kink may lie within reach on one side, so the other side may answer.
 */
static double miss_of(struct trial *trial, size_t place, double gradient)
{
    static const float reaches[] = {0.01f, 0.001f, 0.0002f};
    double here = loss_with(trial, place, 0), least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(reaches) && least > CLOSE; i++) {
        double above = (loss_with(trial, place, reaches[i]) - here) / reaches[i];
        double below = (here - loss_with(trial, place, -reaches[i])) / reaches[i];
        double miss = fmin(fabs((above + below) / 2 - gradient),
                           fmin(fabs(above - gradient), fabs(below - gradient)));
        miss -= 2e-7 * here / reaches[i];
        least = fmin(least, miss <= 0 ? 0 : miss / fabs(gradient));
    }
    return least;
}

/* Now and then kinks lie on both sides. Returns how many slopes are near, but not close. */
static size_t check_some(struct trial *trial, const float *gradient, const struct parameter *of)
{
    size_t rough = 0, count = of->count;
    for (size_t sample = 0; sample < smaller(SAMPLES, count); sample++) {
        size_t place =
            of->offset + (count <= SAMPLES ? sample : random_bits(of->offset, sample) % count);
        double miss = miss_of(trial, place, gradient[place]);
        if (!(miss <= NEAR))
            fail_msg("%s: weight %zu: the slope is not %g", trial->the_case->layers, place,
                     gradient[place]);
        rough += miss > CLOSE;
    }
    return rough;
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    const struct trial_case *each;
    size_t rough = 0;
    for (size_t number = 0; (each = small_case(number)); number++) {
        struct trial_case unclipped = *each;
        struct trial trial;
        unclipped.clip = 0;
        trial_start(&trial, &unclipped, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 1);
        const struct model *model = &trial.model;
        float *gradient = test_malloc(model->trained_count * sizeof *gradient);
        loss_and_gradient(&trial);
        memcpy(gradient, model->moments, model->trained_count * sizeof *gradient);
        for (size_t i = 0; i < model->parameter_count; i++)
            if (is_trained(&model->parameters[i]) && !model->parameters[i].frozen)
                rough += check_some(&trial, gradient, &model->parameters[i]);
        test_free(gradient);
        trial_end(&trial);
    }
    assert_in_range(rough, 0, MOST_ROUGH);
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

static void compare_with_one_exact_thread(const struct trial_case *each, enum precision precision,
                                          size_t threads, double for_moments, double for_outputs)
{
    struct trial trial, reference;
    float rate = each->whole ? 0 : 0.002f;
    trial_start(&trial, each, &cpu_backend, precision, OPTIMIZER_SGD, threads);
    trial_start(&reference, each, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 1);
    trial_train(&trial, 4, rate);
    trial_train(&reference, 4, rate);
    double moments = worst_moment_distance(&trial, &reference);
    double outputs = relative_distance(trial_outputs(&trial), trial_outputs(&reference),
                                       trial.output_rows * each->outputs);
    if (!(moments <= for_moments && outputs <= for_outputs))
        fail_msg("%s on %s: moments differ by %g, outputs by %g", each->layers, each->shape,
                 moments, outputs);
    trial_end(&trial);
    trial_end(&reference);
}

static void threads_do_not_change_the_result(void **state)
{
    (void)state;
    const struct trial_case *each;
    for (size_t number = 0; (each = small_case(number)); number++) {
        compare_with_one_exact_thread(each, PRECISION_FP32, 2, 1e-4, 1e-5);
        compare_with_one_exact_thread(each, PRECISION_FP32, 5, 1e-4, 1e-5);
    }
}

static void threads_do_not_change_muon_s_result(void **state)
{
    (void)state;
    for (const struct trial_case *each = trial_cases; !each->large; each++) {
        struct trial trials[2];
        for (size_t i = 0; i < 2; i++) {
            trial_start(&trials[i], each, &cpu_backend, PRECISION_FP32, OPTIMIZER_MUON, 1 + 4 * i);
            trial_train(&trials[i], 3, 0.01f);
        }
        const struct model *model = &trials[0].model;
        assert_true(
            relative_distance(trials[1].model.weights, model->weights, model->matrix_count) < 1e-4);
        trial_end(&trials[0]);
        trial_end(&trials[1]);
    }
}

/* Rounding flips a few ReLUs and pooling choices, each of which shows in so small a batch. */
static void bf16_follows_fp32(void **state)
{
    (void)state;
    for (const struct trial_case *each = item_cases; !each->large; each++)
        compare_with_one_exact_thread(each, PRECISION_BF16, 3, 0.2, 0.02);
    for (const struct trial_case *each = trial_cases; !each->large; each++) {
        compare_with_one_exact_thread(each, PRECISION_BF16, 1, 0.2, 0.02);
        compare_with_one_exact_thread(each, PRECISION_BF16, 4, 0.2, 0.02);
    }
}

static void bf16_is_exact_going_forward_on_whole_numbers(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < RANDOM_GRAPHS; seed++)
        compare_with_one_exact_thread(trial_random_case(seed, true), PRECISION_BF16, 3, 0.05, 0);
}

static void stored_gradients_give_the_bytes_of_fused_updates(void **state)
{
    (void)state;
    const struct trial_case *each;
    for (size_t number = 0; (each = small_case(number)); number++) {
        struct trial_case cases[2] = {*each, *each};
        struct trial trials[2];
        for (size_t i = 0; i < 2; i++) {
            cases[i].clip = i ? 1e30f : 0;
            trial_start(&trials[i], &cases[i], &cpu_backend, PRECISION_AUTO, OPTIMIZER_ADAMW, 2);
            trial_train(&trials[i], 3, 0.001f);
        }
        assert_int_equal(model_hash(&trials[0].model), model_hash(&trials[1].model));
        trial_end(&trials[0]);
        trial_end(&trials[1]);
    }
}

/* Without an optimiser, the plan lets stages share their arrays. */
static void inference_gives_a_trainer_s_outputs(void **state)
{
    (void)state;
    const struct trial_case *each;
    for (size_t number = 0; (each = small_case(number)); number++) {
        struct trial trial;
        trial_start(&trial, each, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 2);
        const float *before = trial_outputs(&trial);
        trial_stop_training(&trial);
        assert_memory_equal(before, trial_outputs(&trial),
                            trial.output_rows * each->outputs * sizeof *before);
        trial_end(&trial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(clipping_scales_the_gradient_to_its_limit),
        cmocka_unit_test(threads_do_not_change_the_result),
        cmocka_unit_test(threads_do_not_change_muon_s_result),
        cmocka_unit_test(bf16_follows_fp32),
        cmocka_unit_test(bf16_is_exact_going_forward_on_whole_numbers),
        cmocka_unit_test(stored_gradients_give_the_bytes_of_fused_updates),
        cmocka_unit_test(inference_gives_a_trainer_s_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
