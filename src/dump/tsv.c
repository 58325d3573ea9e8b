#include <math.h>

#include "dump/cells.h"
#include "dump/dump.h"

static void put_values(FILE *stream, const char *values, enum dtype type, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double value;
        values_to_doubles(&value, values + i * dtype_size(type), type, 1);
        if (type == DTYPE_U8 || type == DTYPE_I32)
            fprintf(stream, "%d", (int)value);
        else
            fputs(type == DTYPE_F64 ? double_text(value).text : float_text((float)value).text,
                  stream);
        putc(i + 1 < count ? '\t' : '\n', stream);
    }
}

static void put_answers(FILE *stream, const struct reader *reader, const struct row_range *range,
                        size_t row)
{
    if (range->labels) {
        put_field(stream, class_text(reader, range->labels[row]));
        putc('\t', stream);
    }
    for (size_t i = 0, count = reader->schema.target_count; i < count; i++) {
        double target = range->targets[row * count + i];
        fprintf(stream, "%s\t",
                reader->schema.typed && isnan(target) ? GAP_TEXT : double_text(target).text);
    }
}

static int put_rows(struct reader *reader, struct output *output, bool answers,
                    struct cell_printer *printer)
{
    size_t width = shape_size(&reader->schema.shape);
    struct row_range range;
    int found;
    while ((found = reader_next(reader, &range)) > 0) {
        for (size_t row = 0; row < range.count; row++) {
            const void *values = (const char *)range.values + row * width * dtype_size(range.type);
            if (answers)
                put_answers(output->stream, reader, &range, row);
            if (!reader->schema.typed)
                put_values(output->stream, values, range.type, width);
            else if (cell_printer_put(printer, output->stream, values) < 0)
                return -1;
        }
        if (reader_may_wait(reader))
            fflush(output->stream);
        if (output_check(output) < 0)
            return -1;
    }
    return found;
}

int dump_tsv(struct reader *reader, struct output *output, bool answers)
{
    struct cell_printer printer = {0};
    int result = reader->schema.typed ? cell_printer_start(&printer, reader) : 0;
    if (result == 0)
        result = put_rows(reader, output, answers, &printer);
    cell_printer_free(&printer);
    return result;
}
