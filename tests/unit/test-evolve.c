/* Differential evolution: its draws, its promises to a caller, and the number a command printed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "evolve/numbers.h"
#include "evolve/population.h"

static void donors_are_distinct_and_equally_likely(void **state)
{
    (void)state;
    enum { SIZE = 5, KEYS = 24000, TRIPLES = 4 * 3 * 2 };
    for (uint32_t member = 0; member < SIZE; member++) {
        int seen[SIZE][SIZE][SIZE] = {0};
        for (uint32_t i = 0; i < KEYS; i++) {
            struct donors d = draw_donors(trial_key(1, i, member), member, SIZE);
            unsigned set = 1u << member | 1u << d.base | 1u << d.plus | 1u << d.minus;
            assert_true(set < 1u << SIZE && __builtin_popcount(set) == 4);
            assert_true(++seen[d.base][d.plus][d.minus] < 1.15 * KEYS / TRIPLES);
        }
    }
}

static void jde_renews_each_control_one_time_in_ten(void **state)
{
    (void)state;
    enum { KEYS = 100000 };
    double scales = 0, crossovers = 0, both = 0;
    for (uint32_t i = 0; i < KEYS; i++) {
        struct control drawn = renewed((struct control){2, 2}, trial_key(1, i, 0));
        assert_true(drawn.scale == 2 || (drawn.scale >= 0.1 && drawn.scale <= 1));
        assert_true(drawn.crossover == 2 || (drawn.crossover >= 0 && drawn.crossover <= 1));
        scales += drawn.scale != 2;
        crossovers += drawn.crossover != 2;
        both += drawn.scale != 2 && drawn.crossover != 2;
    }
    assert_true(fabs(scales / KEYS - 0.1) < 0.005 && fabs(crossovers / KEYS - 0.1) < 0.005);
    assert_true(fabs(both / KEYS - 0.01) < 0.002);
}

static const double lower[] = {-1, 2, 5}, upper[] = {1, 3, 5};

struct witness {
    size_t calls;
    double least;
};

/* Least on a wall, beside a region where it has no value. */
static double slope(void *context, const double *x)
{
    struct witness *witness = context;
    for (size_t i = 0; i < COUNT_OF(lower); i++)
        assert_true(x[i] >= lower[i] && x[i] <= upper[i]);
    double value = x[0] > 0.5 ? NAN : x[0] < -0.9 ? -INFINITY : x[0] * x[0] + x[1];
    witness->calls++;
    witness->least = fmin(witness->least, fitness(value));
    return value;
}

static void a_search_keeps_to_its_box_and_budget_and_returns_the_best(void **state)
{
    (void)state;
    for (int algorithm = SEARCH_DE; algorithm <= SEARCH_LSHADE; algorithm++) {
        for (size_t budget = 3; budget < 30000; budget = 3 * budget + 2) {
            struct search search = {algorithm, 3, lower, upper, .evaluations = budget};
            struct witness witness = {0, INFINITY};
            double point[3], value;
            assert_int_equal(search_minimise(&search, slope, &witness, point, &value), 0);
            assert_int_equal(witness.calls, budget);
            assert_true(value == witness.least && value == slope(&witness, point));
            assert_true(budget < 5000 || value < 2 + 1e-6);
        }
    }
}

static void a_search_is_no_worse_than_its_start(void **state)
{
    (void)state;
    struct search search = {SEARCH_LSHADE, 3, lower, upper, (double[]){0, 2, 5}, .evaluations = 20};
    double point[3], value;
    assert_int_equal(search_minimise(&search, slope, &(struct witness){0}, point, &value), 0);
    assert_true(value == 2);
}

static void the_last_number_is_found(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"epoch 3\tloss\t0.25\n", 0.25},
        {"{\"loss\":-2.5E-1}", -0.25},
        {"1 loss=.5.", 0.5},
        {"0.5,0.25", 0.25},
        {"1, 2", 2},
        {"took 12ms", 12},
        {"93% top-5 model2.nnt info nano", 93},
        {"\033[1;32m0.75\033[0m\033[K", 0.75},
        {"3 tensor(0.5)", 0.5},
        {"3 loss -Inf", -INFINITY},
    };
    double value;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(numbers_find_last(cases[i].text, strlen(cases[i].text), &value), 0);
        assert_true(value == cases[i].value);
    }
    assert_true(numbers_find_last("1\0 -nan", 7, &value) == 0 && isnan(value));
    static const char *const refused[] = {"", "done - v2", "loss 0,25", "1,024.5", "\033["};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(numbers_find_last(refused[i], strlen(refused[i]), &value), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(donors_are_distinct_and_equally_likely),
        cmocka_unit_test(jde_renews_each_control_one_time_in_ten),
        cmocka_unit_test(a_search_keeps_to_its_box_and_budget_and_returns_the_best),
        cmocka_unit_test(a_search_is_no_worse_than_its_start),
        cmocka_unit_test(the_last_number_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
