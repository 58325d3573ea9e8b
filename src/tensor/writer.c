#include "tensor/writer.h"

#include <inttypes.h>
#include <string.h>

static size_t answer_bytes(const struct schema *schema)
{
    return schema_has_labels(schema) ? sizeof(int32_t) : schema->target_count * sizeof(double);
}

int writer_open(struct writer *writer, struct output *output, const struct schema *schema,
                const struct names *classes, const struct meta *notes)
{
    *writer = (struct writer){.schema = *schema, .classes = classes};
    writer->schema.settings = (struct meta){0};
    if (schema_check(schema) < 0)
        return -1;
    size_t row_bytes = shape_size(&schema->shape) * dtype_size(schema->type);
    writer->chunk_rows = larger(USUAL_PAYLOAD_BYTES / (row_bytes + answer_bytes(schema)), 1);

    struct meta meta = {0};
    meta_set(&meta, "kind", "data");
    schema_format(schema, &meta);
    if (notes)
        meta_copy(&meta, notes, "");
    int result = sink_begin(&writer->sink, output, &meta);
    meta_free(&meta);
    return result;
}

static int write_new_classes(struct writer *writer)
{
    const struct names *classes = writer->classes;
    if (!classes || !schema_has_labels(&writer->schema))
        return 0;
    if (classes->count > MOST_CLASSES)
        return failure("more than %d classes", MOST_CLASSES);
    size_t first = writer->classes_written;
    writer->classes_written = classes->count;
    if (writer->schema.answers == ANSWERS_CLASSES)
        return sink_names(&writer->sink, "classes", classes, first);

    for (size_t i = first; i < classes->count; i++) {
        uint64_t number;
        if (!parse_whole(classes->name[i], &number) || number != i)
            return failure("the class '%s' comes after data whose labels are numbers; "
                           "put the data with named classes first",
                           classes->name[i]);
    }
    return 0;
}

static int write_new_categories(struct writer *writer)
{
    if (!writer->categories)
        return 0;
    size_t first = writer->categories_written;
    writer->categories_written = writer->categories->count;
    return sink_names(&writer->sink, "categories", writer->categories, first);
}

/* Writes a buffer as one record, unless it is empty, and empties it. */
static int drain(struct writer *writer, const char *name, enum dtype type, struct shape shape,
                 struct buffer *buffer)
{
    size_t size = buffer->size;
    buffer->size = 0;
    return size ? sink_record(&writer->sink, name, type, &shape, buffer->bytes) : 0;
}

static int write_chunk(struct writer *writer)
{
    const struct schema *schema = &writer->schema;
    size_t count = writer->held_rows;
    struct shape names = {1, {writer->names.size}};
    struct shape ends = {1, {writer->ends.size / sizeof(int32_t)}};
    struct shape rows = {schema->shape.rank + 1, {count}};
    memcpy(rows.axis + 1, schema->shape.axis, schema->shape.rank * sizeof *rows.axis);
    if (!writer->any_name)
        writer->names.size = 0;
    writer->held_rows = 0;
    writer->any_name = false;

    if (write_new_classes(writer) < 0 || write_new_categories(writer) < 0 ||
        drain(writer, "names", DTYPE_U8, names, &writer->names) < 0 ||
        drain(writer, "ends", DTYPE_I32, ends, &writer->ends) < 0)
        return -1;
    int result =
        schema_has_labels(schema)
            ? drain(writer, "labels", DTYPE_I32, (struct shape){1, {count}}, &writer->answers)
            : drain(writer, "targets", DTYPE_F64, (struct shape){2, {count, schema->target_count}},
                    &writer->answers);
    return result < 0 ? -1 : drain(writer, "rows", schema->type, rows, &writer->values);
}

static int hold_values(struct writer *writer, const struct row_range *range, size_t first,
                       size_t count)
{
    enum dtype type = writer->schema.type;
    size_t width = shape_size(&writer->schema.shape), size = dtype_size(range->type);
    const char *from = (const char *)range->values + first * width * size;
    void *to = buffer_extend(&writer->values, count * width * dtype_size(type));
    if (!to)
        return -1;
    size_t held = values_convert(to, type, from, range->type, count * width);
    if (held == count * width)
        return 0;
    double value;
    values_to_doubles(&value, from + held * size, range->type, 1);
    return failure("row %" PRIu64 ": %s cannot be stored as %s; choose another --dtype",
                   writer->rows + held / width + 1, double_text(value).text, dtype_name(type));
}

static int hold_answers(struct writer *writer, const struct row_range *range, size_t first,
                        size_t count)
{
    const struct schema *schema = &writer->schema;
    size_t size = answer_bytes(schema);
    if (size == 0)
        return 0;
    if (!schema_has_labels(schema))
        return buffer_append(&writer->answers, range->targets + first * schema->target_count,
                             count * size);
    size_t limit = writer->classes ? writer->classes->count : MOST_CLASSES;
    for (size_t i = first; i < first + count; i++)
        if ((size_t)range->labels[i] >= limit && !(schema->typed && range->labels[i] == NO_LABEL))
            return failure("row %" PRIu64 ": the label %" PRId32 " is not from 0 to %zu",
                           writer->rows + i - first + 1, range->labels[i], limit - 1);
    return buffer_append(&writer->answers, range->labels + first, count * size);
}

/* Every item that begins in a chunk has a place in its list of names, if only an empty one. */
static int begin_items(struct writer *writer, const char *name, size_t count)
{
    size_t length = name ? strlen(name) : 0;
    char *text = buffer_extend(&writer->names, length + count);
    if (!text)
        return -1;
    memset(mempcpy(text, length ? name : "", length), 0, count);
    writer->any_name |= length > 0;
    writer->items += count;
    writer->inside_item = writer->schema.sequences;
    return 0;
}

static int end_item(struct writer *writer)
{
    if (writer->held_rows == 0)
        return failure("an item was ended after its last rows were sent");
    int32_t end = (int32_t)writer->held_rows;
    writer->inside_item = false;
    return buffer_append(&writer->ends, &end, sizeof end);
}

int writer_add(struct writer *writer, const struct row_range *range)
{
    for (size_t done = 0, count; done < range->count; done += count) {
        /* A full chunk waits for the next row, because its last item may yet turn out to end. */
        bool full =
            writer->held_rows == writer->chunk_rows || writer->names.size >= USUAL_PAYLOAD_BYTES;
        if (full && write_chunk(writer) < 0)
            return -1;
        count = smaller(range->count - done, writer->chunk_rows - writer->held_rows);
        if (!writer->inside_item && begin_items(writer, done ? NULL : range->name,
                                                writer->schema.sequences ? 1 : count) < 0)
            return -1;
        if (hold_values(writer, range, done, count) < 0 ||
            hold_answers(writer, range, done, count) < 0)
            return -1;
        writer->held_rows += count;
        writer->rows += count;
    }
    return range->ends && writer->inside_item ? end_item(writer) : 0;
}

int writer_flush(struct writer *writer)
{
    if (write_chunk(writer) < 0)
        return -1;
    fflush(writer->sink.output->stream);
    return output_check(writer->sink.output);
}

static int write_end(struct writer *writer)
{
    if ((writer->inside_item && end_item(writer) < 0) || write_chunk(writer) < 0)
        return -1;
    struct meta counts = {0};
    meta_set(&counts, "rows", "%" PRIu64, writer->rows);
    meta_set(&counts, "items", "%" PRIu64, writer->items);
    int result = sink_end(&writer->sink, &counts);
    meta_free(&counts);
    return result;
}

int writer_finish(struct writer *writer, int result)
{
    if (result >= 0)
        result = write_end(writer);
    buffer_free(&writer->values);
    buffer_free(&writer->answers);
    buffer_free(&writer->ends);
    buffer_free(&writer->names);
    return result < 0 ? -1 : 0;
}
