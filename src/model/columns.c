#include "model/columns.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/network/input-transform.h"

enum { SAMPLE_VALUES = 1 << 22, LEAST_SAMPLE = 1024, MOST_SAMPLE = 1 << 17 };

static void join(struct tally *tally, struct tally other)
{
    double gap = other.mean - tally->mean, share = other.rows / (tally->rows + other.rows);
    *tally = (struct tally){other.value, tally->rows + other.rows, tally->mean + gap * share,
                            tally->squares + other.squares + gap * gap * share * tally->rows};
}

/* Open addressing. A code is a hash already, and a slot with no rows is free. */
struct tally_table {
    struct tally *slots;
    size_t count, capacity;
    bool wanted, has_gaps;
};

static struct tally *slot_of(const struct tally_table *table, double code)
{
    size_t place = (size_t)fmod(fabs(code), 0x1p52) & (table->capacity - 1);
    while (table->slots[place].rows > 0 && table->slots[place].value != code)
        place = (place + 1) & (table->capacity - 1);
    return &table->slots[place];
}

static int grow(struct tally_table *table)
{
    struct tally_table old = *table;
    struct tally *slots = allocate(larger(2 * old.capacity, 64), sizeof *slots);
    if (!slots)
        return -1;
    table->slots = slots;
    table->capacity = larger(2 * old.capacity, 64);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].rows > 0)
            *slot_of(table, old.slots[i].value) = old.slots[i];
    free(old.slots);
    return 0;
}

static int count_category(struct tally_table *table, double code, double answer)
{
    table->has_gaps |= isnan(code);
    if (isnan(code))
        return 0;
    if (2 * table->count >= table->capacity && grow(table) < 0)
        return -1;
    struct tally *slot = slot_of(table, code);
    table->count += slot->rows == 0;
    join(slot, (struct tally){code, 1, answer, 0});
    return 0;
}

int column_stats_start(struct column_stats *stats, const struct schema *schema)
{
    size_t width = shape_size(&schema->shape);
    size_t rows = smaller(larger(SAMPLE_VALUES / width, LEAST_SAMPLE), MOST_SAMPLE);
    *stats = (struct column_stats){schema, .tallies = allocate(width, sizeof *stats->tallies)};
    for (size_t i = 0; stats->tallies && i < width; i++)
        stats->tallies[i].wanted = schema_column_type(schema, i) == COLUMN_CATEGORY;
    if (!stats->tallies || row_sample_start(&stats->sample, width, rows) < 0)
        return -1;
    return row_sample_start(&stats->answers, 1, rows);
}

int column_stats_add(struct column_stats *stats, const void *rows, enum dtype type,
                     const double *answers, size_t count)
{
    size_t width = stats->sample.width;
    row_sample_add(&stats->answers, answers, DTYPE_F64, count);
    row_sample_add(&stats->sample, rows, type, count);
    for (size_t column = 0; column < width; column++)
        for (size_t row = 0; stats->tallies[column].wanted && row < count; row++)
            if (count_category(&stats->tallies[column],
                               stored_value(rows, (enum stored)type, row * width + column),
                               answers[row]) < 0)
                return -1;
    return 0;
}

void column_stats_free(struct column_stats *stats)
{
    for (size_t i = 0; stats->tallies && i < shape_size(&stats->schema->shape); i++)
        free(stats->tallies[i].slots);
    free(stats->tallies);
    row_sample_free(&stats->sample);
    row_sample_free(&stats->answers);
}

static int compare_tallies(const void *a, const void *b)
{
    const struct tally *one = a, *other = b;
    return (one->value > other->value) - (one->value < other->value);
}

/* Sorts the tallies, and joins those of one value. */
static void consolidate(struct distribution *all)
{
    size_t kept = 0;
    qsort(all->tallies, all->count, sizeof *all->tallies, compare_tallies);
    for (const struct tally *each = all->tallies; each < all->tallies + all->count; each++) {
        all->rows += each->rows;
        if (kept && all->tallies[kept - 1].value == each->value)
            join(&all->tallies[kept - 1], *each);
        else
            all->tallies[kept++] = *each;
    }
    all->count = kept;
}

struct distribution distribution_of(const struct column_stats *stats, size_t column,
                                    enum field_kind kind)
{
    const struct tally_table *table = &stats->tallies[column];
    const struct row_sample *sample = &stats->sample;
    size_t most = kind == FIELD_CATEGORY ? table->count : sample->count;
    struct distribution all = {allocate(most, sizeof *all.tallies), .has_gaps = table->has_gaps};
    if (!all.tallies)
        return all;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].rows > 0)
            all.tallies[all.count++] = table->slots[i];
    for (size_t row = 0; kind != FIELD_CATEGORY && row < sample->count; row++) {
        double value = field_value(kind, sample->values[row * sample->width + column]);
        all.has_gaps |= isnan(value);
        if (!isnan(value))
            all.tallies[all.count++] = (struct tally){value, 1, stats->answers.values[row], 0};
    }
    consolidate(&all);
    return all;
}
