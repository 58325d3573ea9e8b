#include "lm/smoothing.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

static const double least_share = 1e-6;

static size_t per_order(const struct smoothing *smoothing)
{
    return smoothing->method == SMOOTHING_KNESER_NEY ? COUNT_CLASSES : 1;
}

size_t smoothing_parameter_count(const struct smoothing *smoothing)
{
    return smoothing->order * per_order(smoothing);
}

struct bounds smoothing_bounds(const struct smoothing *smoothing, size_t parameter)
{
    if (smoothing->method == SMOOTHING_LINEAR)
        return (struct bounds){0, 1 - least_share};
    /* No discount may take more than the least count of its class. */
    return (struct bounds){least_share, (double)(1 + parameter % per_order(smoothing))};
}

enum count_kind smoothing_count_kind(const struct smoothing *smoothing)
{
    return smoothing->method == SMOOTHING_KNESER_NEY ? COUNT_PREDECESSORS : COUNT_OCCURRENCES;
}

const char *smoothing_key(const struct smoothing *smoothing)
{
    return smoothing->method == SMOOTHING_LINEAR ? "weights" : "discounts";
}

static bool within(struct bounds bounds, double value)
{
    return value >= bounds.least && value <= bounds.most;
}

/*
 * Chen and Goodman's estimate, from how many grams have each small count. Its first discount is
 * also Ney's for absolute discounting.
 */
static bool estimate_discounts(const struct smoothing *smoothing, const struct level *level,
                               double *discounts)
{
    double with_count[COUNT_CLASSES + 3] = {0}; /* the last is for all that are larger */
    for (size_t i = 0; i < level->size; i++)
        with_count[smaller(level->grams[i].count, COUNT_OF(with_count) - 1)]++;
    for (size_t count = 1; count <= per_order(smoothing); count++) {
        if (with_count[count] == 0 || with_count[count + 1] == 0)
            return false;
        double ratio = with_count[1] / (with_count[1] + 2 * with_count[2]);
        discounts[count - 1] =
            count - (count + 1) * ratio * with_count[count + 1] / with_count[count];
        if (!within(smoothing_bounds(smoothing, count - 1), discounts[count - 1]))
            return false;
    }
    return true;
}

size_t smoothing_estimate(struct smoothing *smoothing, const struct counts *counts)
{
    size_t lowest_stock = 0;
    for (size_t length = smoothing->order; length >= 1; length--) {
        double *values = &smoothing->parameter[(length - 1) * per_order(smoothing)];
        if (smoothing->method == SMOOTHING_LINEAR) {
            *values = length == 1 ? 0.9 : 0.5;
        } else if (!estimate_discounts(smoothing, &counts->level[length], values)) {
            for (size_t i = 0; i < per_order(smoothing); i++)
                values[i] = smoothing_bounds(smoothing, i).most / 2;
            lowest_stock = length;
        }
    }
    return lowest_stock;
}

/* What stands after a parameter in text. */
static char separator(const struct smoothing *smoothing, size_t parameter)
{
    if (parameter + 1 == smoothing_parameter_count(smoothing))
        return '\0';
    return (parameter + 1) % per_order(smoothing) ? ':' : ',';
}

void smoothing_print(FILE *stream, const struct smoothing *smoothing)
{
    for (size_t i = 0; i < smoothing_parameter_count(smoothing); i++)
        fprintf(stream, "%s%s", double_text(smoothing->parameter[i]).text,
                (char[]){separator(smoothing, i), '\0'});
}

int smoothing_parse(struct smoothing *smoothing, const char *text)
{
    for (size_t i = 0; i < smoothing_parameter_count(smoothing); i++) {
        char *end;
        smoothing->parameter[i] = strtod(text, &end);
        if (end == text || *end != separator(smoothing, i))
            return failure_as(STATUS_USAGE,
                              "--%s: this --smoothing needs %s for each order up to --order %zu, "
                              "with commas between",
                              smoothing_key(smoothing),
                              per_order(smoothing) == 1 ? "a number" : "D1:D2:D3",
                              smoothing->order);
        struct bounds bounds = smoothing_bounds(smoothing, i);
        if (!within(bounds, smoothing->parameter[i]))
            return failure_as(STATUS_USAGE, "--%s: '%.*s' is not from %g to %g",
                              smoothing_key(smoothing), (int)(end - text), text, bounds.least,
                              bounds.most);
        text = end + 1;
    }
    return 0;
}

void smoothing_rules(const struct smoothing *smoothing, struct rule rules[MOST_ORDER])
{
    for (size_t i = 0; i < smoothing->order; i++) {
        const double *values = &smoothing->parameter[i * per_order(smoothing)];
        if (smoothing->method == SMOOTHING_LINEAR)
            rules[i] = (struct rule){.weight = values[0]};
        else if (smoothing->method == SMOOTHING_ABSOLUTE)
            rules[i] = (struct rule){1, {0, values[0], values[0], values[0]}};
        else
            rules[i] = (struct rule){1, {0, values[0], values[1], values[2]}};
    }
}
