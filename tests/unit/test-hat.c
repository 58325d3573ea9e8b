/* nn-hat's back end against plain sums in long double, and the cover of its intervals. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "hat/backend.h"
#include "hat/bootstrap.h"

static const struct pair one_pair = {1, 0};

static void assert_close(double found, long double wanted, double tolerance)
{
    assert_true(fabsl(found - wanted) <= tolerance * fabsl(wanted));
}

static struct hat_backend *create(struct pool *pool, size_t elements)
{
    struct hat_backend *backend =
        hat_cpu_backend.create(&(struct hat_setup){pool, &one_pair, 1, 2, .elements = elements});
    assert_non_null(backend);
    return backend;
}

enum { ROWS = 90, ELEMENTS = 531, SOURCE_VALUES = ROWS * ELEMENTS, OFFSET = 1000000000 };

static void check_spread(struct spread spread, const double *values, size_t element)
{
    long double count = 0, mean = 0, squares = 0;
    for (size_t at = element; at < SOURCE_VALUES; at += ELEMENTS) {
        double difference = values[SOURCE_VALUES + at] - values[at] - OFFSET;
        if (isnan(difference))
            continue;
        long double gap = difference - mean;
        mean += gap / ++count;
        squares += gap * (difference - mean);
    }
    assert_true(spread.count == count);
    if (count >= LEAST_SAMPLES) {
        assert_close(spread.centre, OFFSET + mean, 1e-15);
        assert_close(sample_variance(spread), squares / (count - 1), 1e-13);
    }
}

/* Elements begin with gaps, so that a first value falls anywhere in a block, or never comes. */
static void spreads_survive_an_offset_and_gaps_in_blocks_of_any_size(void **state)
{
    static double values[2 * SOURCE_VALUES];
    for (size_t at = 0; at < SOURCE_VALUES; at++) {
        bool gap = at / ELEMENTS < at % ELEMENTS % 100 || random_uniform(1, at) < 0.1;
        values[at] = gap ? NAN : random_normal(2, at);
        values[SOURCE_VALUES + at] = OFFSET + random_normal(3, at);
    }
    for (size_t rows = 1; rows <= ROWS; rows *= 9) {
        struct hat_backend *backend = create(*state, ELEMENTS);
        for (size_t row = 0; row < ROWS; row += rows) {
            struct row_block block = {values + row * ELEMENTS, SOURCE_VALUES,
                                      smaller(rows, ROWS - row)};
            assert_int_equal(hat_cpu_backend.add_rows(backend, &block), 0);
        }
        const struct spread *spreads = hat_cpu_backend.get_spreads(backend);
        for (size_t element = 0; element < ELEMENTS; element++)
            check_spread(spreads[element], values, element);
        hat_cpu_backend.destroy(backend);
    }
}

enum { POINTS = 2101, STRIDES = POINTS / 2 };

static void check_allan_sum(struct allan_sum sum, struct phase phase, size_t stride)
{
    long double count = 0, squares = 0;
    for (size_t at = 0, end = 2 * stride; end < POINTS; at++, end++) {
        long double term =
            (long double)phase.values[end] - 2 * phase.values[at + stride] + phase.values[at];
        if (isnan(term) || (phase.breaks && phase.breaks[end] != phase.breaks[at]))
            continue;
        count++;
        squares += term * term;
    }
    assert_true(sum.count == count);
    assert_close(sum.squares, squares, 1e-12);
}

static void allan_sums_hold_every_term_once(void **state)
{
    static double values[POINTS], breaks[POINTS];
    static size_t strides[STRIDES];
    static struct allan_sum sums[STRIDES];
    for (size_t i = 0; i < STRIDES; i++)
        strides[i] = i + 1;
    for (int gappy = 0; gappy < 2; gappy++) {
        for (size_t at = 0; at < POINTS; at++) {
            values[at] = gappy && at % 97 == 5 ? NAN : random_normal(4, at);
            breaks[at] = at > 1700;
        }
        struct phase phase = {values, gappy ? breaks : NULL};
        struct hat_backend *backend = create(*state, 0);
        assert_int_equal(hat_cpu_backend.load_phases(backend, &phase, POINTS), 0);
        assert_int_equal(hat_cpu_backend.sum_strides(backend, strides, STRIDES, sums), 0);
        for (size_t i = 0; i < STRIDES; i++)
            check_allan_sum(sums[i], phase, strides[i]);
        hat_cpu_backend.destroy(backend);
    }
}

/* Each source's noise has a variance of 1, and a correlation of 0.6 with its last value. */
static size_t count_intervals_that_hold(struct bootstrap *bootstrap, uint64_t trial)
{
    enum { TRIAL_ROWS = 1000 };
    double noise[3] = {0}, pair_variances[3] = {0}, variances[3];
    bootstrap_clear(bootstrap);
    for (size_t row = 0; row < TRIAL_ROWS; row++) {
        struct tally tallies[3];
        for (size_t i = 0; i < 3; i++)
            noise[i] = 0.6 * noise[i] + (row ? 0.8 : 1) * random_normal(trial, 3 * row + i);
        for (size_t i = 0; i < 3; i++) {
            struct pair pair = bootstrap->estimator->pairs[i];
            double difference = noise[pair.first] - noise[pair.second];
            tallies[i] = (struct tally){1, difference, difference * difference};
            pair_variances[i] += tallies[i].squares / TRIAL_ROWS;
        }
        assert_int_equal(bootstrap_add(bootstrap, tallies), 0);
    }
    struct interval intervals[3];
    estimate_variances(bootstrap->estimator, pair_variances, variances);
    size_t block = bootstrap_block(bootstrap->options, TRIAL_ROWS), held = 0;
    assert_true(bootstrap_intervals(bootstrap, block, false, variances, intervals));
    for (size_t i = 0; i < 3; i++)
        held += intervals[i].low < 1 && 1 < intervals[i].high;
    return held;
}

static void intervals_hold_the_truth_as_often_as_they_claim(void **state)
{
    enum { TRIALS = 500 };
    struct names names = {0};
    for (int i = 0; i < 3; i++)
        assert_int_equal(names_add(&names, (char[]){(char)('a' + i), '\0'}), i);
    struct estimator estimator;
    struct bootstrap bootstrap;
    struct bootstrap_options options = {.resamples = 400, .confidence = 0.9};
    assert_int_equal(estimator_create(&estimator, METHOD_HAT, &names), 0);
    assert_int_equal(bootstrap_create(&bootstrap, &options, &estimator, *state), 0);
    size_t held = 0;
    for (options.seed = 0; options.seed < TRIALS; options.seed++)
        held += count_intervals_that_hold(&bootstrap, TRIALS + options.seed);
    assert_close((double)held / (3 * TRIALS), options.confidence, 0.035);
    bootstrap_free(&bootstrap);
    estimator_free(&estimator);
    names_free(&names);
}

static int start_pool(void **state)
{
    return (*state = pool_create(3)) ? 0 : -1;
}

static int stop_pool(void **state)
{
    pool_destroy(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spreads_survive_an_offset_and_gaps_in_blocks_of_any_size),
        cmocka_unit_test(allan_sums_hold_every_term_once),
        cmocka_unit_test(intervals_hold_the_truth_as_often_as_they_claim),
    };
    return cmocka_run_group_tests(tests, start_pool, stop_pool);
}
