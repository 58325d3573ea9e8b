/* An encoder for a table: each field's scale, bins and values, by rules on its distribution. */
#include <stdlib.h>

#include "base/error.h"
#include "model/columns.h"

enum { MOST_BINS = 128 };

/* No value counts for more than `cap` rows. `left_out` counts for none. */
static double quantile(const struct distribution *all, double share, double cap, double left_out)
{
    double total = 0, sum = 0;
    for (size_t i = 0; i < all->count; i++)
        total += all->tallies[i].value == left_out ? 0 : fmin(all->tallies[i].rows, cap);
    for (size_t i = 0; i < all->count; i++) {
        sum += all->tallies[i].value == left_out ? 0 : fmin(all->tallies[i].rows, cap);
        if (sum > 0 && sum >= share * total)
            return all->tallies[i].value;
    }
    return all->tallies[all->count - 1].value;
}

/* By the quartiles, as for a normal distribution; if they are equal, by the other values. */
static void fit_scale(struct field *field, const struct distribution *all)
{
    field->median = quantile(all, 0.5, INFINITY, NAN);
    field->scale =
        (quantile(all, 0.75, INFINITY, NAN) / 2 - quantile(all, 0.25, INFINITY, NAN) / 2) / 0.6745;
    if (!(field->scale > 0))
        field->scale = fabs(quantile(all, 0.5, INFINITY, field->median) / 2 - field->median / 2);
    if (!(field->scale > 0 && isfinite(field->scale)))
        field->scale = 1;
}

struct fitting {
    const struct column_stats *stats;
    struct buffer arrays[ENCODER_ARRAYS];
};

/* At quantiles. A value that many rows share takes one bin's worth and no more. */
static int add_knots(struct fitting *fitting, struct field *field, const struct distribution *all)
{
    double rows = (double)fitting->stats->sample.seen;
    size_t bins = (size_t)fmin(fmax(2.5 * cbrt(rows), 2), MOST_BINS);
    double last = NAN;
    for (size_t i = 0; i <= smaller(bins, all->count - 1); i++) {
        double knot = all->count <= bins + 1
                          ? all->tallies[i].value
                          : quantile(all, (double)i / (double)bins, all->rows / (double)bins, NAN);
        if (knot == last)
            continue;
        if (buffer_append(&fitting->arrays[ENCODER_KNOTS], &knot, sizeof knot) < 0)
            return -1;
        field->knot_count++;
        last = knot;
    }
    field->bin_gain = 3.5 / sqrt(fmax(field->knot_count - 1, 1));
    return 0;
}

/*
 * What knowing the very value tells of the answer: the variance between neighbouring values that
 * chance does not explain, over that within them. A smooth trend adds little. It errs on the low
 * side.
 */
static double signal_to_noise(const struct distribution *all)
{
    double squares = 0, weights = 0, excess = 0, margin = 1 + 3 / sqrt((double)all->count);
    for (size_t i = 0; i < all->count; i++)
        squares += all->tallies[i].squares;
    for (size_t i = 1; i < all->count; i++) {
        struct tally a = all->tallies[i - 1], b = all->tallies[i];
        if (a.rows + b.rows < 3)
            continue;
        double noise = (a.squares + b.squares) / (a.rows + b.rows - 2), gap = a.mean - b.mean;
        double share = 1 / a.rows + 1 / b.rows, weight = 1 / fmax(share, 0.2);
        excess += weight * (gap * gap - margin * share * noise) / 2;
        weights += weight;
    }
    return excess > 0 ? excess / weights / (squares / (all->rows - (double)all->count)) : 0;
}

/* A value gets a row once it is common: sooner, and with more gain, where values say much. */
static int add_values(struct fitting *fitting, struct field *field, const struct distribution *all)
{
    bool category = field->kind == FIELD_CATEGORY;
    double signal = signal_to_noise(all);
    double common = category ? 0.6 * cbrt(all->rows) : 0.3 * sqrt(all->rows);
    double least = fmax(fmin(common, 2 / signal), category ? 2 : 3);
    field->value_gain = category ? 1 + fmin(sqrt(signal), 1) : 0.15 + fmin(2 * signal, 1);
    for (const struct tally *each = all->tallies; each < all->tallies + all->count; each++) {
        if (each->rows < least)
            continue;
        if (buffer_append(&fitting->arrays[ENCODER_VALUES], &each->value, sizeof each->value) < 0)
            return -1;
        field->value_count++;
    }
    return 0;
}

/* A field that never varies is left out. */
static int add_field(struct fitting *fitting, size_t column, enum field_kind kind)
{
    struct distribution all = distribution_of(fitting->stats, column, kind);
    struct field field = {(double)column, kind, .scale = 1};
    int result = all.tallies ? 0 : -1;
    if (result == 0 && all.count + all.has_gaps > 1) {
        if (kind != FIELD_CATEGORY) {
            fit_scale(&field, &all);
            result = add_knots(fitting, &field, &all);
        }
        if (result < 0 || add_values(fitting, &field, &all) < 0 ||
            buffer_append(&fitting->arrays[ENCODER_FIELDS], &field, sizeof field) < 0)
            result = -1;
    }
    free(all.tallies);
    return result;
}

static int add_column(struct fitting *fitting, size_t column)
{
    enum column_type type = schema_column_type(fitting->stats->schema, column);
    int result =
        add_field(fitting, column, type == COLUMN_CATEGORY ? FIELD_CATEGORY : FIELD_NUMBER);
    for (enum field_kind part = FIELD_YEAR_DAY;
         result == 0 && type == COLUMN_TIME && part < FIELD_KINDS; part++)
        result = add_field(fitting, column, part);
    return result;
}

int encoder_fit(struct encoder *encoder, const struct column_stats *stats, struct arena *arena)
{
    struct fitting fitting = {.stats = stats};
    int result = 0;
    for (size_t column = 0; result == 0 && column < stats->sample.width; column++)
        result = add_column(&fitting, column);
    if (result == 0 && fitting.arrays[ENCODER_FIELDS].size == 0)
        result = failure("no column varies, so there is nothing to learn from");
    encoder_adopt(encoder, fitting.arrays, arena);
    return arena->failed ? -1 : result;
}
