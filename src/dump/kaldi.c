/* A binary matrix begins with its number of rows, so each item is gathered before it is sent. */
#include <ctype.h>
#include <inttypes.h>

#include "dump/cells.h"
#include "dump/dump.h"

struct archive_writer {
    struct reader *reader;
    FILE *stream;
    bool answers, warned;
    uint64_t items, rows;
    enum dtype type; /* of the item being gathered */
    struct buffer matrix;
};

/* Kaldi splits at blanks, and refuses control characters. */
static void put_word(struct archive_writer *writer, const char *word)
{
    for (const char *at = word; *at; at++) {
        bool allowed = *at != ' ' && !iscntrl((unsigned char)*at);
        putc(allowed ? *at : '_', writer->stream);
        if (!allowed && !writer->warned)
            warning("Kaldi allows no blanks in names such as '%s'; they are written as '_'", word);
        writer->warned |= !allowed;
    }
}

static void put_integer(FILE *stream, size_t number)
{
    int32_t value = (int32_t)number;
    putc(sizeof value, stream);
    fwrite(&value, sizeof value, 1, stream);
}

static void begin_item(struct archive_writer *writer, const struct row_range *range)
{
    writer->items++;
    if (range->name)
        put_word(writer, range->name);
    else
        fprintf(writer->stream, "%" PRIu64, writer->items);
    writer->rows = writer->matrix.size = 0;
    writer->type = dtype_common(range->type, DTYPE_F32);
}

static int add_rows(struct archive_writer *writer, const struct row_range *range, size_t first,
                    size_t count)
{
    const struct reader *reader = writer->reader;
    if (writer->answers) {
        for (size_t i = first; i < first + count; i++) {
            putc(' ', writer->stream);
            put_word(writer, class_text(reader, range->labels[i]));
        }
        return 0;
    }
    size_t width = shape_size(&reader->schema.shape);
    if ((writer->rows += count) > INT32_MAX)
        return failure("%s: an item has more rows than a Kaldi matrix can", reader->name);
    void *to = buffer_extend(&writer->matrix, count * width * dtype_size(writer->type));
    if (!to)
        return -1;
    values_convert(to, writer->type,
                   (const char *)range->values + first * width * dtype_size(range->type),
                   range->type, count * width);
    return 0;
}

static void end_item(struct archive_writer *writer)
{
    if (writer->answers) {
        putc('\n', writer->stream);
        return;
    }
    fprintf(writer->stream, " %cB%cM ", '\0', writer->type == DTYPE_F64 ? 'D' : 'F');
    put_integer(writer->stream, writer->rows);
    put_integer(writer->stream, shape_size(&writer->reader->schema.shape));
    fwrite(writer->matrix.bytes, 1, writer->matrix.size, writer->stream);
}

static int add_range(struct archive_writer *writer, const struct row_range *range)
{
    size_t step = writer->reader->schema.sequences ? range->count : 1;
    for (size_t first = 0; first < range->count; first += step) {
        if (range->begins)
            begin_item(writer, range);
        if (add_rows(writer, range, first, step) < 0)
            return -1;
        if (range->ends)
            end_item(writer);
    }
    if (reader_may_wait(writer->reader))
        fflush(writer->stream);
    return 0;
}

int dump_kaldi(struct reader *reader, struct output *output, bool answers)
{
    if (answers && !schema_has_labels(&reader->schema))
        return failure("%s: has targets, but an alignment holds labels; use --format npy or tsv",
                       reader->name);
    struct archive_writer writer = {reader, output->stream, .answers = answers};
    struct row_range range;
    int found = 0;
    while (found >= 0 && (found = reader_next(reader, &range)) > 0)
        found = add_range(&writer, &range) < 0 ? -1 : output_check(output);
    buffer_free(&writer.matrix);
    return found;
}
