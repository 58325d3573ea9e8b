#include "tensor/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct source *current_source(const struct reader *reader)
{
    return &reader->sources[reader->opened - 1];
}

static int open_next_file(struct reader *reader)
{
    struct source *source = &reader->sources[reader->opened];
    if (source_open(source, reader->paths[reader->opened++], reader->mode) < 0)
        return -1;
    reader->name = source->name;
    reader->rows_before_file = reader->rows;
    return 0;
}

static int admit_stream(struct reader *reader, const struct meta *begin)
{
    struct schema *whole = &reader->schema, *part = &reader->stream_schema;
    schema_free(part);
    if (schema_parse(part, begin) < 0)
        return -1;
    if (reader->streams++ == 0) {
        int result = meta_copy(&reader->notes, begin, "");
        reader->shard = meta_get(&reader->notes, "shard");
        return result < 0 ? -1 : schema_copy(whole, part);
    }
    const char *shard = meta_get(begin, "shard");
    if (reader->shard && (!shard || strcmp(shard, reader->shard) != 0))
        reader->shard = NULL;

    const char *others = "the data before it";
    if (schema_match_rows(part, whole, others) < 0 || schema_match_answers(part, whole, others) < 0)
        return -1;
    if (part->sequences != whole->sequences)
        return failure("items are %s here, but not in %s",
                       part->sequences ? "sequences" : "single rows", others);
    whole->type = dtype_common(whole->type, part->type);
    if (part->answers == ANSWERS_CLASSES)
        whole->answers = ANSWERS_CLASSES;
    return 0;
}

/* Moves on to the next stream, in this file or a later one, or else sets `finished`. */
static int begin_stream(struct reader *reader)
{
    chunk_reader_free(&reader->stream);
    reader->class_base = reader->class_map_size;
    for (;;) {
        struct source *source = current_source(reader);
        int found = source_begin(source, "data");
        if (found < 0)
            return -1;
        if (found)
            return admit_stream(reader, &source->begin) < 0 ? failure_in("%s", source->name) : 0;

        /* Handed on, so that two files and their concatenation have one fingerprint. */
        reader->fingerprint = source->fingerprint;
        if (reader->mode == SOURCE_ONCE)
            source_close(source);
        reader->finished = reader->opened == reader->path_count;
        if (reader->finished)
            return 0;
        if (open_next_file(reader) < 0)
            return -1;
        current_source(reader)->fingerprint = reader->fingerprint;
    }
}

int reader_open(struct reader *reader, char *const *paths, size_t count, enum source_mode mode)
{
    static char *const standard_input[] = {"-"};
    *reader = (struct reader){
        .paths = count ? paths : standard_input, .path_count = larger(count, 1), .mode = mode};
    reader->sources = allocate(reader->path_count, sizeof *reader->sources);
    return !reader->sources || open_next_file(reader) < 0 ? -1 : begin_stream(reader);
}

int reader_adopt(struct reader *reader, struct source *source)
{
    *reader = (struct reader){.name = source->name, .path_count = 1, .mode = source->mode};
    reader->sources = allocate(1, sizeof *reader->sources);
    if (!reader->sources)
        return -1;
    reader->sources[reader->opened++] = *source;
    *source = (struct source){0};
    return begin_stream(reader);
}

void reader_close(struct reader *reader)
{
    for (size_t i = 0; i < reader->opened; i++)
        source_close(&reader->sources[i]);
    free(reader->sources);
    free(reader->class_map);
    free(reader->labels);
    chunk_reader_free(&reader->stream);
    schema_free(&reader->stream_schema);
    schema_free(&reader->schema);
    meta_free(&reader->notes);
    names_free(&reader->classes);
    names_free(&reader->categories);
    *reader = (struct reader){0};
}

static int map_new_classes(struct reader *reader)
{
    const struct names *own = &reader->stream.classes;
    size_t size = reader->class_base + own->count;
    if (RESERVE(reader->class_map, reader->class_map_capacity, size) < 0)
        return -1;
    for (; reader->class_map_size < size; reader->class_map_size++) {
        const char *name = own->name[reader->class_map_size - reader->class_base];
        if ((reader->class_map[reader->class_map_size] = names_add(&reader->classes, name)) < 0)
            return -1;
    }
    if (reader->classes.count > MOST_CLASSES)
        return failure("%s: more than %d classes", reader->name, MOST_CLASSES);
    return 0;
}

static size_t first_infinity(const double *values, size_t count)
{
    size_t place = 0;
    while (place < count && !isinf(values[place]))
        place++;
    return place;
}

static int check_finite(const struct reader *reader, const void *values, enum dtype type,
                        size_t rows, size_t width, const char *what)
{
    bool typed = reader->schema.typed;
    size_t count = values ? rows * width : 0;
    size_t place =
        typed ? first_infinity(values, count) : values_first_nonfinite(values, type, count);
    if (place == count)
        return 0;
    return failure("%s: row %" PRIu64 ": %s %zu is %sinfinite", reader->name,
                   reader->rows - reader->rows_before_file + place / width + 1, what,
                   place % width + 1, typed ? "" : "NaN or ");
}

int reader_next_chunk(struct reader *reader, struct chunk *chunk)
{
    const struct schema *schema = &reader->stream_schema;
    while (!reader->finished) {
        uint64_t items = reader->stream.items;
        reader->stream.categories = reader->keeps_categories ? &reader->categories : NULL;
        int found = chunk_read(&reader->stream, current_source(reader), schema, chunk);
        if (found < 0 || map_new_classes(reader) < 0 || (!found && begin_stream(reader) < 0))
            return -1;
        if (!found)
            continue;
        if (reader->finite_only && (check_finite(reader, chunk->values, chunk->type, chunk->count,
                                                 shape_size(&schema->shape), "value") < 0 ||
                                    check_finite(reader, chunk->targets, DTYPE_F64, chunk->count,
                                                 schema->target_count, "target") < 0))
            return -1;
        reader->rows += chunk->count;
        reader->items += reader->stream.items - items;
        return 1;
    }
    return 0;
}

static int refill(struct reader *reader)
{
    struct chunk *chunk = &reader->chunk;
    int found = reader_next_chunk(reader, chunk);
    if (found <= 0)
        return found;
    reader->next_row = reader->next_end = 0;
    if (!chunk->labels)
        return 1;
    if (RESERVE(reader->labels, reader->label_capacity, chunk->count) < 0)
        return -1;
    for (size_t i = 0; i < chunk->count; i++)
        reader->labels[i] = chunk->labels[i] == NO_LABEL
                                ? NO_LABEL
                                : reader->class_map[reader->class_base + chunk->labels[i]];
    return 1;
}

bool reader_may_wait(const struct reader *reader)
{
    return reader->next_row == reader->chunk.count;
}

int reader_next(struct reader *reader, struct row_range *range)
{
    struct chunk *chunk = &reader->chunk;
    if (reader_may_wait(reader)) {
        int found = refill(reader);
        if (found <= 0)
            return found;
    }
    const struct schema *schema = &reader->schema;
    size_t first = reader->next_row, end = chunk->count;
    size_t row_bytes = shape_size(&schema->shape) * dtype_size(chunk->type);
    *range = (struct row_range){
        .type = chunk->type,
        .values = (const char *)chunk->values + first * row_bytes,
        .labels = chunk->labels ? reader->labels + first : NULL,
        .targets = chunk->targets ? chunk->targets + first * schema->target_count : NULL,
        .begins = first > 0 || !chunk->continues,
        .ends = !schema->sequences || reader->next_end < chunk->end_count,
    };
    if (schema->sequences && range->ends)
        end = (size_t)chunk->ends[reader->next_end++];
    if (!schema->sequences && chunk->names)
        end = first + 1;
    if (range->begins && chunk->names) {
        range->name = *chunk->names ? chunk->names : NULL;
        chunk->names += strlen(chunk->names) + 1;
    }
    range->count = end - first;
    reader->next_row = end;
    return 1;
}

int reader_check_answers(const struct reader *reader, const struct chunk *chunk)
{
    size_t row = 0, width = reader->schema.target_count;
    if (chunk->targets)
        row = values_first_nonfinite(chunk->targets, DTYPE_F64, chunk->count * width) / width;
    while (!chunk->targets && row < chunk->count &&
           (!chunk->labels || chunk->labels[row] != NO_LABEL))
        row++;
    if (row == chunk->count)
        return 0;
    return failure("%s: row %" PRIu64
                   " has no %s; nn-prep table --missing keep leaves such rows out",
                   reader->name, reader->rows - reader->rows_before_file - chunk->count + row + 1,
                   chunk->targets ? "target" : "label");
}
