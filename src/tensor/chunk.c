#include "tensor/chunk.h"

#include <inttypes.h>
#include <string.h>

#include "tensor/categories.h"

/* The records that may stand before a chunk's rows. */
enum side { NAMES, ENDS, LABELS, TARGETS, SIDE_COUNT };
static const char *const side_names[SIDE_COUNT] = {"names", "ends", "labels", "targets"};

static int malformed(const char *name)
{
    return failure("the record '%s' does not fit its rows", name);
}

static bool is(const struct record *record, enum dtype type, struct shape shape)
{
    return record->type == type && shape_equal(&record->shape, &shape);
}

static int take_rows(const struct record *rows, const struct schema *schema, struct chunk *chunk)
{
    struct shape row = {.rank = rows->shape.rank - 1};
    memcpy(row.axis, rows->shape.axis + 1, row.rank * sizeof *row.axis);
    if (rows->type != schema->type || rows->size == 0 || !shape_equal(&row, &schema->shape))
        return failure("a record of rows is not of the stream's type and shape");
    *chunk = (struct chunk){rows->shape.axis[0], rows->type, .values = rows->payload};
    return 0;
}

static int name_numbers(struct names *classes, size_t count)
{
    while (classes->count < count)
        if (names_add(classes, double_text((double)classes->count).text) < 0)
            return -1;
    return 0;
}

static int take_answers(struct chunk_reader *reader, const struct record *sides,
                        const struct schema *schema, struct chunk *chunk)
{
    if (schema->answers == ANSWERS_TARGETS) {
        if (!is(&sides[TARGETS], DTYPE_F64,
                (struct shape){2, {chunk->count, schema->target_count}}))
            return malformed("targets");
        chunk->targets = sides[TARGETS].payload;
    }
    if (!schema_has_labels(schema))
        return 0;

    if (!is(&sides[LABELS], DTYPE_I32, (struct shape){1, {chunk->count}}))
        return malformed("labels");
    chunk->labels = sides[LABELS].payload;
    size_t needed = 0;
    for (size_t i = 0; i < chunk->count; i++)
        if (chunk->labels[i] != NO_LABEL || !schema->typed)
            needed = larger(needed, (size_t)(uint32_t)chunk->labels[i] + 1);
    bool numbered = schema->answers == ANSWERS_NUMBERS;
    if (needed > (numbered ? MOST_CLASSES : reader->classes.count))
        return failure("a label names no class");
    return numbered ? name_numbers(&reader->classes, needed) : 0;
}

/* Sets `*begun` to the number of items that begin in the chunk. */
static int take_ends(struct chunk_reader *reader, const struct record *ends, struct chunk *chunk,
                     size_t *begun)
{
    if (ends->payload && (ends->type != DTYPE_I32 || ends->shape.rank != 1))
        return malformed("ends");
    chunk->ends = ends->payload;
    chunk->end_count = ends->payload ? ends->shape.axis[0] : 0;
    int32_t last = 0;
    for (size_t i = 0; i < chunk->end_count; last = chunk->ends[i++])
        if (chunk->ends[i] <= last || (size_t)chunk->ends[i] > chunk->count)
            return malformed("ends");
    chunk->continues = reader->inside_item;
    reader->inside_item = (size_t)last < chunk->count;
    *begun = chunk->end_count + reader->inside_item - chunk->continues;
    return 0;
}

static int take_names(const struct record *names, size_t begun, struct chunk *chunk)
{
    const char *text = names->payload;
    size_t count = 0;
    for (size_t i = 0; i < names->size; i++)
        count += text[i] == '\0';
    if (names->type != DTYPE_U8 || count != begun || (names->size && text[names->size - 1]))
        return malformed("names");
    chunk->names = text;
    return 0;
}

static int assemble(struct chunk_reader *reader, const struct record *rows,
                    const struct record *sides, const struct schema *schema, struct chunk *chunk)
{
    if (take_rows(rows, schema, chunk) < 0 || take_answers(reader, sides, schema, chunk) < 0)
        return -1;
    size_t begun = chunk->count;
    if (schema->sequences && take_ends(reader, &sides[ENDS], chunk, &begun) < 0)
        return -1;
    if (sides[NAMES].payload && take_names(&sides[NAMES], begun, chunk) < 0)
        return -1;
    reader->rows += chunk->count;
    reader->items += begun;
    return 1;
}

static int check_counts(const struct chunk_reader *reader, const struct meta *end)
{
    uint64_t rows, items;
    if (meta_get_whole(end, "rows", &rows) < 0 || meta_get_whole(end, "items", &items) < 0)
        return -1;
    if (reader->inside_item)
        return failure("the last item has no end");
    if (rows != reader->rows || items != reader->items)
        return failure("the end record counts other rows or items than the stream holds");
    return 0;
}

static int take_classes(struct chunk_reader *reader, const struct record *record)
{
    if (record_get_names(record, &reader->classes) < 0)
        return -1;
    return reader->classes.count > MOST_CLASSES ? failure("more than %d classes", MOST_CLASSES) : 0;
}

int chunk_read(struct chunk_reader *reader, struct source *source, const struct schema *schema,
               struct chunk *chunk)
{
    struct record record, sides[SIDE_COUNT] = {0};
    int result = 0;
    while (result == 0) {
        int found = source_next(source, &record);
        if (found < 0)
            return -1;
        if (found == 0) {
            result = check_counts(reader, &source->end);
            break;
        }
        if (strcmp(record.name, "rows") == 0)
            result = assemble(reader, &record, sides, schema, chunk);
        if (strcmp(record.name, "classes") == 0 && schema->answers == ANSWERS_CLASSES)
            result = take_classes(reader, &record);
        if (strcmp(record.name, "categories") == 0 && schema->typed && reader->categories)
            result = categories_add(reader->categories, &record);
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            if (strcmp(record.name, side_names[side]) == 0) {
                sides[side] = record;
                source_keep(source, &reader->keepers[side]);
            }
        }
    }
    return result < 0 ? failure_in("%s: before byte %" PRIu64, source->name, source->offset)
                      : result;
}

void chunk_reader_free(struct chunk_reader *reader)
{
    names_free(&reader->classes);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        buffer_free(&reader->keepers[side]);
    *reader = (struct chunk_reader){0};
}
