#include "eval/reservoir.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

int reservoir_create(struct reservoir *sample, const struct schema *schema, size_t most,
                     uint64_t seed)
{
    *sample = (struct reservoir){.most = most, .width = shape_size(&schema->shape), .seed = seed};
    return schema_copy(&sample->schema, schema);
}

static int make_room(struct reservoir *sample)
{
    size_t rows = sample->count, targets = sample->schema.target_count;
    if (RESERVE(sample->values, sample->value_capacity, rows * sample->width) < 0 ||
        RESERVE(sample->targets, sample->target_capacity, rows * targets) < 0)
        return -1;
    return RESERVE(sample->columns, sample->column_capacity, rows);
}

int reservoir_offer(struct reservoir *sample, const struct reader *reader,
                    const struct prediction *row)
{
    uint64_t offered = ++sample->offered;
    uint64_t place = sample->count < sample->most ? sample->count++
                                                  : random_bits(sample->seed, offered) % offered;
    if (place >= sample->most)
        return 0;
    if (make_room(sample) < 0)
        return -1;

    /* An inference answers for one chunk before it reads the next, so the row is still there. */
    const struct chunk *chunk = &reader->chunk;
    uint64_t later_rows = reader->rows - row->item;
    if (reader->finished || later_rows >= chunk->count)
        return failure("%s: a row was gone before it could be sampled", reader->name);
    size_t first = (chunk->count - 1 - later_rows) * sample->width;
    values_to_doubles(sample->values + place * sample->width,
                      (const char *)chunk->values + first * dtype_size(chunk->type), chunk->type,
                      sample->width);
    sample->schema.type = reader->schema.type;
    sample->columns[place] = row->column;
    size_t targets = sample->schema.target_count;
    if (targets)
        memcpy(sample->targets + place * targets, row->targets, targets * sizeof *row->targets);
    return 0;
}

void reservoir_free(struct reservoir *sample)
{
    schema_free(&sample->schema);
    free(sample->values);
    free(sample->targets);
    free(sample->columns);
}
