/*
 * How counts become probabilities: the methods, their parameters, and those as text.
 *
 * Every method gives each order a rule of one form, which mixes that order's counts with the
 * probability from the order below; below unigrams, all words are equally likely. Everything here
 * is plain data, owned by the caller.
 */
#ifndef LM_SMOOTHING_H
#define LM_SMOOTHING_H

#include <stdio.h>

#include "lm/counts.h"

#define SMOOTHING_CHOICES "linear|absolute|kneser-ney"
enum smoothing_method { SMOOTHING_LINEAR, SMOOTHING_ABSOLUTE, SMOOTHING_KNESER_NEY };

enum { MOST_PARAMETERS = MOST_ORDER * COUNT_CLASSES };

struct smoothing {
    enum smoothing_method method;
    size_t order;
    double parameter[MOST_PARAMETERS]; /* from unigrams up: a weight, a discount, or three */
};

/* Inclusive. Within them no probability is 0, or near enough to underflow. */
struct bounds {
    double least, most;
};

size_t smoothing_parameter_count(const struct smoothing *smoothing);
struct bounds smoothing_bounds(const struct smoothing *smoothing, size_t parameter);
enum count_kind smoothing_count_kind(const struct smoothing *smoothing);
/* "weights" or "discounts": the name of both the option and the line of output. */
const char *smoothing_key(const struct smoothing *smoothing);

/*
 * Sets the default parameters. Returns the lowest order whose counts are too few or too odd for
 * the usual estimate, and which has stock values instead; or 0 where there is none.
 */
size_t smoothing_estimate(struct smoothing *smoothing, const struct counts *counts);
/* Commas part the orders, and colons the three discounts of one. Reading back is exact. */
void smoothing_print(FILE *stream, const struct smoothing *smoothing);
int smoothing_parse(struct smoothing *smoothing, const char *text);

struct rule {
    double weight;                      /* of the counts */
    double discount[1 + COUNT_CLASSES]; /* for a count of 0, 1, 2, and more */
};

/* rules[0] is for unigrams. */
void smoothing_rules(const struct smoothing *smoothing, struct rule rules[MOST_ORDER]);

/* How much of a context's total count is handed to the order below. */
static inline double rule_spare(const struct rule *rule, const struct followers *context)
{
    return (1 - rule->weight) * context->total + rule->discount[1] * context->in_class[0] +
           rule->discount[2] * context->in_class[1] + rule->discount[3] * context->in_class[2];
}

static inline double rule_apply(const struct rule *rule, const struct evidence *evidence,
                                double below)
{
    uint32_t count = evidence->count;
    double kept = rule->weight * count - rule->discount[smaller(count, COUNT_CLASSES)];
    return (kept + rule_spare(rule, &evidence->context) * below) / evidence->context.total;
}

/* A word's probability, from what counts_advance() gave. `uniform` is 1 over the outcomes. */
static inline double rules_apply(const struct rule *rules, const struct evidence *evidence,
                                 size_t orders, double uniform)
{
    double probability = uniform;
    for (size_t i = 0; i < orders; i++)
        probability = rule_apply(&rules[i], &evidence[i], probability);
    return probability;
}

#endif
