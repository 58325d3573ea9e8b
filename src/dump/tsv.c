#include "dump/dump.h"

static void put_values(FILE *stream, const char *values, enum dtype type, size_t count, char last)
{
    for (size_t i = 0; i < count; i++) {
        double value;
        values_to_doubles(&value, values + i * dtype_size(type), type, 1);
        if (type == DTYPE_U8 || type == DTYPE_I32)
            fprintf(stream, "%d", (int)value);
        else
            fputs(type == DTYPE_F64 ? double_text(value).text : float_text((float)value).text,
                  stream);
        putc(i + 1 < count ? '\t' : last, stream);
    }
}

int dump_tsv(struct reader *reader, struct output *output, bool answers)
{
    size_t width = shape_size(&reader->schema.shape), targets = reader->schema.target_count;
    struct row_range range;
    int found;
    while ((found = reader_next(reader, &range)) > 0) {
        for (size_t row = 0; row < range.count; row++) {
            if (answers && range.labels) {
                put_field(output->stream, reader->classes.name[range.labels[row]]);
                putc('\t', output->stream);
            } else if (answers) {
                put_values(output->stream, (const char *)(range.targets + row * targets), DTYPE_F64,
                           targets, '\t');
            }
            put_values(output->stream,
                       (const char *)range.values + row * width * dtype_size(range.type),
                       range.type, width, '\n');
        }
        if (reader_may_wait(reader))
            fflush(output->stream);
        if (output_check(output) < 0)
            return -1;
    }
    return found;
}
