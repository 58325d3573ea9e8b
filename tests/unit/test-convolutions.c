/* The indirect product against plain loops, and the quicker convolutions against direct ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "../trial/trial.h"
#include "backend/cpu/winograd.h"
#include "base/random.h"

enum { ROUNDS = 200, MOST_ROWS = 20, MOST_COLUMNS = 150, MOST_DEPTH = 40, REACH = 500 };
enum { RESULT_SIZE = REACH + MOST_COLUMNS, RIGHT_SIZE = MOST_DEPTH * (MOST_COLUMNS + PANEL) };

static uint64_t draws;

static size_t draw(size_t least, size_t most)
{
    return least + random_bits(1, draws++) % larger(most - least + 1, 1);
}

static void fill(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)draw(0, 14) - 7;
}

/* Small whole numbers are bf16 too, with zeros for their lower halves. This fills those. */
static void add_partners(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] =
            float_of_bits(bits_of_float(values[i]) | bits_of_float((float)draw(0, 6)) >> 16);
}

static float product_of(float left, float right)
{
    uint32_t a = bits_of_float(left), b = bits_of_float(right);
    return float_of_bits(a & 0xffff0000) * float_of_bits(b & 0xffff0000) +
           float_of_bits(a << 16) * float_of_bits(b << 16);
}

/* Small whole numbers keep every sum exact. Rows of the result overlap where they are added to. */
static void multiply_once(enum vector_unit unit)
{
    static float left[2 * REACH], right[RIGHT_SIZE], panels[RIGHT_SIZE];
    static float result[MOST_ROWS * RESULT_SIZE], expected[MOST_ROWS * RESULT_SIZE];
    uint32_t rows[MOST_ROWS], terms[MOST_DEPTH], places[MOST_ROWS];
    size_t count = draw(1, MOST_ROWS), columns = draw(1, MOST_COLUMNS), depth = draw(1, MOST_DEPTH);
    bool add = draw(0, 1), transposed = draw(0, 1);
    size_t term_stride = transposed ? 1 : columns, column_stride = transposed ? depth : 1;
    fill(left, COUNT_OF(left));
    fill(right, COUNT_OF(right));
    fill(result, COUNT_OF(result));
    if (unit == VECTORS_OF_PAIRS) {
        add_partners(left, COUNT_OF(left));
        add_partners(right, COUNT_OF(right));
    }
    memcpy(expected, result, sizeof result);
    for (size_t term = 0; term < depth; term++)
        terms[term] = draw(0, REACH - 1);
    for (size_t row = 0; row < count; row++) {
        rows[row] = draw(0, REACH - 1);
        places[row] = draw(0, REACH - 1) + (add ? 0 : row * RESULT_SIZE);
        for (size_t i = 0; i < columns; i++) {
            float *sum = &expected[places[row] + i];
            *sum = add ? *sum : 0;
            for (size_t term = 0; term < depth; term++)
                *sum += product_of(left[rows[row] + terms[term]],
                                   right[term * term_stride + i * column_stride]);
        }
    }
    for (size_t i = 0; i < columns; i += PANEL)
        pack_panel(panels + i * depth, right + i * column_stride, depth, term_stride, columns - i,
                   column_stride);
    indirect_multiply(unit, &(struct indirect_product){count,
                                                       columns,
                                                       depth,
                                                       left,
                                                       rows,
                                                       terms,
                                                       packed_panels(panels, depth),
                                                       result,
                                                       places,
                                                       add,
                                                       {{right, RIGHT_SIZE}}});
    for (size_t i = 0; i < COUNT_OF(result); i++)
        assert_true(result[i] == expected[i]);
}

static void each_vector_unit_multiplies_exactly(void **state)
{
    (void)state;
    for (enum vector_unit unit = VECTORS_PORTABLE; unit <= best_vector_unit(); unit++)
        for (size_t round = 0; round < ROUNDS; round++)
            multiply_once(unit);
}

static void pairs_of_bf16_multiply_exactly(void **state)
{
    (void)state;
    if (!bf16_gemm(BF16_AVX512))
        skip();
    for (size_t round = 0; round < ROUNDS; round++)
        multiply_once(VECTORS_OF_PAIRS);
}

/*
 * Smooth activations, so that rounding flips nothing. Each has a convolution that Winograd takes.
 */
static const struct trial_case winograd_cases[] = {
    {"12x12x16", "conv:16:3 tanh dense softmax", 3, 9, .type = DTYPE_F32},
    {"11x15x3", "conv:19:1 conv:37:3 gelu dropout:0.2 conv:21:3:pad=0 avgpool dense softmax", 3, 13,
     .type = DTYPE_F32},
    {"13x9x2", "conv:24:1 conv:40:3:pad=3 maxpool:2 tanh avgpool dense", 2, 5, .type = DTYPE_F32,
     .regression = true, .clip = 0.1f},
    {"8x7x2", "conv:32:1 residual conv:32:3 batchnorm tanh conv:32:3 end tanh dense softmax", 4, 23,
     .type = DTYPE_F32},
    {"7x7x1", "conv:90:1 tanh conv:100:3 tanh avgpool dense softmax", 5, 61, .type = DTYPE_F32},
    {"8x7x1", "conv:100:1 conv:90:3 maxpool:2 tanh dense softmax", 5, 11, .type = DTYPE_F32},
    {"3x3x2", "conv:48:1 tanh conv:64:3 tanh dense softmax", 3, 101, .type = DTYPE_F32},
    {"45x38x1", "conv:17:1 conv:16:3 avgpool:9 dense softmax", 5, 2, .type = DTYPE_F32},
};

/* Odd numbers of tiles, every overhang, and channels whose halves are no whole vectors. */
static const struct trial_case paired_cases[] = {
    {"11x11x3", "conv:18:1 conv:22:3 gelu conv:38:3:pad=0 dense softmax", 3, 13, .type = DTYPE_F32},
    {"13x9x2", "conv:24:1 conv:40:3:pad=3 tanh dense", 2, 25, .type = DTYPE_F32,
     .regression = true},
    {"8x7x2", "conv:32:1 residual conv:32:3 batchnorm tanh conv:32:3 end tanh dense softmax", 4, 23,
     .type = DTYPE_F32},
    {"7x7x1", "conv:90:1 tanh conv:100:3 tanh dense softmax", 5, 61, .type = DTYPE_F32},
    {"3x3x2", "conv:48:1 tanh conv:64:3 tanh dense softmax", 3, 101, .type = DTYPE_F32},
};

static bool uses_winograd(const struct backend *backend, size_t fold)
{
    for (size_t i = 0; i < backend->plan.stage_count; i++)
        if (backend->nodes[i].kind == &cpu_winograd &&
            ((const struct winograd *)backend->nodes[i].own)->fold == fold)
            return true;
    return false;
}

/* Trains both, and ends them. */
static void assert_follows(struct trial *trial, struct trial *direct, size_t steps,
                           double most_moments, double most_apart)
{
    trial_train(trial, steps, 0.01f);
    trial_train(direct, steps, 0.01f);
    size_t count = trial->block.count * trial->the_case->outputs;
    const float *outputs = trial_outputs(trial);
    double moments = worst_moment_distance(trial, direct);
    double apart = relative_distance(outputs, trial_outputs(direct), count);
    if (!(moments < most_moments && apart < most_apart))
        fail_msg("%s: moments differ by %g, outputs by %g", trial->the_case->layers, moments,
                 apart);
    /* Inference keeps the filters of its second call for the third. */
    trial_stop_training(trial);
    for (size_t call = 0; call < 3; call++)
        assert_memory_equal(outputs, trial_outputs(trial), count * sizeof *outputs);
    trial_end(trial);
    trial_end(direct);
}

static void compare_with_direct(const struct trial_case *each, size_t threads, bool paired)
{
    struct trial_case term_by_term = *each;
    struct trial trial, direct;
    term_by_term.term_by_term = true;
    trial_start(&trial, each, &cpu_backend, paired ? PRECISION_AUTO : PRECISION_FP32, OPTIMIZER_SGD,
                threads);
    trial_start(&direct, &term_by_term, &cpu_backend, PRECISION_FP32, OPTIMIZER_SGD, 1);
    assert_true(uses_winograd(trial.backend, 1 + paired) && !uses_winograd(direct.backend, 1));
    double slack = strstr(each->layers, "maxpool") ? 100 : 1; /* a near tie may go either way */
    assert_follows(&trial, &direct, 4, paired ? 0.04 : 1e-4 * slack, paired ? 0.025 : 1e-5 * slack);
}

static void winograd_follows_the_direct_convolution(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(winograd_cases); i++)
        for (size_t threads = 1; threads <= 7; threads += 2 + threads / 2)
            compare_with_direct(&winograd_cases[i], threads, false);
}

static void so_it_does_in_bf16(void **state)
{
    (void)state;
    if (choose_gemm(PRECISION_AUTO, false) != bf16_gemm(BF16_AVX512))
        skip();
    for (size_t i = 0; i < COUNT_OF(paired_cases); i++)
        for (size_t threads = 1; threads <= 7; threads += 2 + threads / 2)
            compare_with_direct(&paired_cases[i], threads, true);
}

/* Strides, padding, ragged blocks, rings that wrap, runs across groups, and sliced channels. */
static const struct trial_case blocked_cases[] = {
    {"9x11x16", "conv:32:3 tanh conv:40:3:stride=2 tanh conv:19:1 dense softmax", 3, 33,
     .type = DTYPE_F32},
    {"13x7x20", "conv:33:5:pad=0 conv:16:2:stride=3:pad=3 tanh conv:8:1:stride=2 dense softmax", 3,
     16, .type = DTYPE_F32},
    {"3x2x3", "conv:270:1 tanh conv:48:3 tanh dense softmax", 4, 70, .type = DTYPE_F32},
    {"6x5x2", "conv:32:1 residual conv:32:3 batchnorm gelu conv:32:3 end tanh dropout:0.1 dense", 2,
     21, .type = DTYPE_F32, .regression = true, .clip = 0.1f},
    {"5x5x16", "conv:24:3 tanh conv:24:3 batchnorm tanh conv:24:3 dense softmax", 3, 40,
     .type = DTYPE_F32, .frozen = "2"},
};

static size_t count_nodes(const struct backend *backend, const struct node_kind *kind)
{
    size_t count = 0;
    for (size_t i = 0; i < backend->plan.stage_count; i++)
        count += backend->nodes[i].kind == kind;
    return count;
}

/* Patches round the same factors, and only add them in another order. */
static void compare_blocked(const struct trial_case *each, size_t threads)
{
    struct trial_case term_by_term = *each;
    struct trial trial, direct;
    term_by_term.term_by_term = true;
    trial_start(&trial, each, &cpu_backend, PRECISION_BF16, OPTIMIZER_SGD, threads);
    trial_start(&direct, &term_by_term, &cpu_backend, PRECISION_BF16, OPTIMIZER_SGD, 1);
    assert_true(count_nodes(trial.backend, &cpu_blocked_conv) > 0 &&
                count_nodes(direct.backend, &cpu_blocked_conv) == 0);
    assert_follows(&trial, &direct, 3, 0.004, 0.004);
}

static void blocks_follow_the_direct_convolution(void **state)
{
    (void)state;
    if (!choose_gemm(PRECISION_BF16, false)->unit)
        skip();
    for (size_t i = 0; i < COUNT_OF(blocked_cases); i++)
        for (size_t threads = 1; threads <= 7; threads += 3)
            compare_blocked(&blocked_cases[i], threads);
}

/* It lasts until the next. */
static struct trial_case draw_window(size_t longest_side, size_t batch)
{
    static char shape[32], layers[128];
    size_t side = draw(1, 5), pad = draw(0, side), least = side > 2 * pad ? side - 2 * pad : 1;
    snprintf(shape, sizeof shape, "%zux%zux2", draw(least, 9), draw(least, longest_side));
    snprintf(layers, sizeof layers, "conv:%zu:1 conv:%zu:%zu:stride=%zu:pad=%zu dense softmax",
             draw(16, 40), draw(1, 40), side, draw(1, 4), pad);
    return (struct trial_case){shape, layers, 3, batch, .type = DTYPE_F32};
}

static void so_they_do_for_any_window(void **state)
{
    (void)state;
    if (!choose_gemm(PRECISION_BF16, false)->unit)
        skip();
    for (size_t round = 0; round < 20; round++) {
        struct trial_case drawn = draw_window(9, draw(16, 70));
        compare_blocked(&drawn, draw(1, 5));
    }
}

/* Several runs a thread, a residual sum, a row longer than a run, and a window past MOST_TAPS. */
static const struct trial_case flat_cases[] = {
    {"19x21x3", "conv:270:1 tanh conv:20:3 tanh dense softmax", 3, 3, .type = DTYPE_F32},
    {"7x7x2", "conv:32:1 residual conv:32:3 batchnorm gelu conv:32:3 end tanh dense", 2, 5,
     .type = DTYPE_F32, .regression = true},
    {"5x700x40", "conv:16:5:stride=2 tanh dense softmax", 3, 1, .type = DTYPE_F32},
    {"9x10x16", "conv:8:9 dense softmax", 3, 2, .type = DTYPE_F32},
};

static void compare_flat(const struct trial_case *each, size_t threads)
{
    struct trial_case term_by_term = *each;
    struct trial trial, direct;
    term_by_term.term_by_term = true;
    trial_start(&trial, each, &cpu_backend, PRECISION_BF16, OPTIMIZER_SGD, threads);
    trial_start(&direct, &term_by_term, &cpu_backend, PRECISION_BF16, OPTIMIZER_SGD, 1);
    trial_stop_training(&trial);
    assert_true(count_nodes(trial.backend, &cpu_flat_conv) > 0);
    double apart = relative_distance(trial_outputs(&trial), trial_outputs(&direct),
                                     trial.block.count * each->outputs);
    if (!(apart < 0.001))
        fail_msg("%s, %s: outputs differ by %g", each->shape, each->layers, apart);
    trial_end(&trial);
    trial_end(&direct);
}

static void inference_on_few_images_follows_it_too(void **state)
{
    (void)state;
    if (!choose_gemm(PRECISION_BF16, false)->unit)
        skip();
    for (size_t i = 0; i < COUNT_OF(flat_cases); i++)
        for (size_t threads = 1; threads <= 4; threads += 3)
            compare_flat(&flat_cases[i], threads);
    for (size_t round = 0; round < 100; round++) {
        struct trial_case drawn = draw_window(round % 2 ? 9 : 80, draw(1, 6));
        compare_flat(&drawn, draw(1, 5));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_vector_unit_multiplies_exactly),
        cmocka_unit_test(pairs_of_bf16_multiply_exactly),
        cmocka_unit_test(winograd_follows_the_direct_convolution),
        cmocka_unit_test(so_it_does_in_bf16),
        cmocka_unit_test(blocks_follow_the_direct_convolution),
        cmocka_unit_test(so_they_do_for_any_window),
        cmocka_unit_test(inference_on_few_images_follows_it_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
