#include "lm/score.h"

#include <math.h>

struct score score_text(const struct sentences *text, const struct counts *counts,
                        const struct smoothing *smoothing)
{
    struct rule rules[MOST_ORDER];
    smoothing_rules(smoothing, rules);
    double uniform = 1.0 / (double)counts_outcomes(counts), log_sum = 0;
    struct history history = {0};
    size_t scored = 0;
    for (size_t i = 0; i < text->token_count; i++) {
        struct evidence evidence[MOST_ORDER];
        size_t orders = counts_advance(counts, &history, text->tokens[i], evidence);
        if (orders) {
            log_sum += log(rules_apply(rules, evidence, orders, uniform));
            scored++;
        }
    }
    return (struct score){.perplexity = exp(-log_sum / (double)scored),
                          .unknown_words = text->token_count - text->count - scored};
}
