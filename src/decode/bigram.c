#include "decode/bigram.h"

#include <math.h>
#include <stdlib.h>

#include "tensor/reader.h"

static void count_pairs(double *counts, size_t side, const struct symbols *string)
{
    size_t edge = side - 1;
    for (size_t i = 0; i <= string->count; i++) {
        bool starts = i == 0, ends = i == string->count;
        size_t first = starts ? edge : (size_t)string->at[i - 1].id;
        size_t second = ends ? edge : (size_t)string->at[i].id;
        /* A pair with a phone that the model lacks can never be asked for. */
        if ((starts || first < edge) && (ends || second < edge))
            counts[first * side + second]++;
    }
}

static int count_data(double *counts, struct inventory *inventory, struct reader *reader)
{
    struct phone_string string = {0};
    struct row_range range;
    int found;
    while ((found = reader_next(reader, &range)) > 0) {
        for (size_t i = 0; found >= 0 && i < range.count; i++)
            if (range.labels[i] >= 0) /* typed data may lack one */
                found =
                    phone_string_follow(&string, inventory, reader->classes.name[range.labels[i]]);
        if (found < 0)
            break;
        if (range.ends) {
            count_pairs(counts, inventory->phone_count + 1, &string.phones);
            string.phones.count = 0;
        }
    }
    symbols_free(&string.phones);
    return found == 0 && reader->rows == 0 ? failure("%s: has no rows", reader->name) : found;
}

/* Witten and Bell's interpolation with the single phones' shares, which has nothing to tune. */
static int smooth(double *counts, size_t side)
{
    double total = (double)side, *singles = allocate(side, sizeof *singles);
    if (!singles)
        return -1;
    for (size_t i = 0; i < side * side; i++) {
        singles[i % side] += counts[i];
        total += counts[i];
    }
    for (double *row = counts; row < counts + side * side; row += side) {
        double seen = 0, kinds = 0;
        for (size_t i = 0; i < side; i++) {
            seen += row[i];
            kinds += row[i] > 0;
        }
        kinds = fmax(kinds, 1);
        for (size_t i = 0; i < side; i++)
            row[i] = log((row[i] + kinds * (singles[i] + 1) / total) / (seen + kinds));
    }
    free(singles);
    return 0;
}

static int check_data(const struct reader *reader, const struct model *model, size_t phones)
{
    if (phones > MOST_BIGRAM_PHONES)
        return failure("a bigram may have %d phones, but the model has %zu", MOST_BIGRAM_PHONES,
                       phones);
    if (!reader->schema.sequences)
        return failure("each row stands alone, but a bigram needs sequences of frames");
    return schema_match_answers(&reader->schema, &model->schema, "the model");
}

double *bigram_estimate(struct inventory *inventory, const struct model *model, const char *path)
{
    size_t side = inventory->phone_count + 1;
    char *paths[] = {(char *)path};
    struct reader reader;
    double *table = NULL;
    int result = reader_open(&reader, paths, 1, SOURCE_ONCE);
    if (result == 0 && check_data(&reader, model, inventory->phone_count) < 0)
        result = failure_in("%s", reader.name);
    if (result == 0 && (table = allocate(side * side, sizeof *table)) &&
        (count_data(table, inventory, &reader) < 0 || smooth(table, side) < 0)) {
        free(table);
        table = NULL;
    }
    reader_close(&reader);
    return table;
}
