/* Language models: every distribution sums to 1, word by word, whatever the parameters. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "lm/smoothing.h"

enum { VOCABULARY = 24, SENTENCES = 200, LONGEST = 14 };

/* Low numbers are the commonest, so that long grams repeat. The last word never comes. */
static struct sentences make_text(uint32_t *tokens, uint64_t key)
{
    struct sentences text = {.count = SENTENCES, .tokens = tokens};
    for (size_t i = 0; i < SENTENCES; i++) {
        tokens[text.token_count++] = WORD_BEGIN;
        for (size_t left = 1 + random_bits(~key, i) % LONGEST; left; left--) {
            double skewed = pow(random_uniform(key, text.token_count), 8);
            tokens[text.token_count++] =
                FIRST_PLAIN_WORD + (uint32_t)(skewed * (VOCABULARY - FIRST_PLAIN_WORD - 1));
        }
        tokens[text.token_count++] = WORD_END;
    }
    return text;
}

/* A word that was never counted has the contexts of one that was, and no count in any. */
static double sum_after(const struct counts *counts, const struct rule *rules,
                        struct history history)
{
    struct evidence evidence[MOST_ORDER], absent[MOST_ORDER];
    struct history copy = history;
    size_t orders = counts_advance(counts, &copy, WORD_END, absent);
    for (size_t i = 0; i < orders; i++)
        absent[i].count = 0;

    double sum = 0;
    for (uint32_t word = 0; word < VOCABULARY; word++) {
        if (word == WORD_BEGIN)
            continue;
        copy = history;
        size_t found = counts_advance(counts, &copy, word, evidence);
        assert_true(found == orders || found == 0);
        double probability =
            rules_apply(rules, found ? evidence : absent, orders, 1.0 / (VOCABULARY - 1));
        assert_true(probability > 0);
        sum += probability;
    }
    return sum;
}

static void check_sums(const struct counts *counts, const struct smoothing *smoothing,
                       const struct sentences *text)
{
    struct rule rules[MOST_ORDER];
    smoothing_rules(smoothing, rules);
    struct history history = {0};
    for (size_t i = 0; i < text->token_count / 4; i++) {
        struct evidence unused[MOST_ORDER];
        counts_advance(counts, &history, i % 50 == 49 ? WORD_ABSENT : text->tokens[i], unused);
        assert_true(fabs(sum_after(counts, rules, history) - 1) < 1e-13);
    }
}

static void probabilities_sum_to_one(void **state)
{
    (void)state;
    static uint32_t tokens[2][SENTENCES * (LONGEST + 2)];
    struct sentences train = make_text(tokens[0], 1), other = make_text(tokens[1], 2);
    for (int method = SMOOTHING_LINEAR; method <= SMOOTHING_KNESER_NEY; method++) {
        for (size_t order = 1; order <= MOST_ORDER; order++) {
            struct smoothing smoothing = {.method = method, .order = order};
            enum count_kind kind = smoothing_count_kind(&smoothing);
            struct counts counts;
            assert_int_equal(counts_make(&counts, &train, VOCABULARY, order, kind), 0);
            smoothing_estimate(&smoothing, &counts);
            check_sums(&counts, &smoothing, &train);
            check_sums(&counts, &smoothing, &other);

            /* A corner of the box that tuning searches. */
            for (size_t i = 0; i < smoothing_parameter_count(&smoothing); i++) {
                struct bounds bounds = smoothing_bounds(&smoothing, i);
                smoothing.parameter[i] = random_bits(order, i) & 1 ? bounds.most : bounds.least;
            }
            check_sums(&counts, &smoothing, &other);
            counts_free(&counts);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(probabilities_sum_to_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
