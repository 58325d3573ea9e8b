/* The header gives the number of rows and their type, so all chunks are seen before any is sent. */
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "dump/dump.h"

enum { PREAMBLE_BYTES = 10, HEADER_ALIGNMENT = 64, STRETCH = 1024 };

static const char *const descriptions[DTYPE_COUNT] = {"|u1", "<i4", "<f2", "<f4", "<f8"};

struct piece {
    struct chunk chunk;
    size_t class_base;
};

struct pieces {
    struct piece *piece;
    size_t count, capacity;
};

static void put_header(FILE *stream, const char *description, uint64_t rows,
                       const struct shape *row)
{
    char text[256];
    size_t length = (size_t)sprintf(
        text, "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",", description, rows);
    for (size_t i = 0; i < row->rank; i++)
        length += (size_t)sprintf(text + length, " %zu,", row->axis[i]);
    length += (size_t)sprintf(text + length, ")}");
    size_t padded = round_up(PREAMBLE_BYTES + length + 1, HEADER_ALIGNMENT) - PREAMBLE_BYTES;
    fprintf(stream, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, (int)padded, 0, (int)padded - 1, text);
}

static int put_rows(const struct reader *reader, const struct pieces *pieces, struct output *output)
{
    enum dtype type = reader->schema.type;
    put_header(output->stream, descriptions[type], reader->rows, &reader->schema.shape);
    for (size_t i = 0; i < pieces->count && output_check(output) == 0; i++) {
        const struct chunk *chunk = &pieces->piece[i].chunk;
        size_t count = chunk->count * shape_size(&reader->schema.shape);
        for (size_t done = 0; done < count; done += STRETCH) {
            double widened[STRETCH];
            size_t length = smaller(STRETCH, count - done);
            values_convert(widened, type,
                           (const char *)chunk->values + done * dtype_size(chunk->type),
                           chunk->type, length);
            fwrite(widened, dtype_size(type), length, output->stream);
        }
    }
    return output_check(output);
}

static int put_targets(const struct reader *reader, const struct pieces *pieces,
                       struct output *output)
{
    size_t width = reader->schema.target_count;
    put_header(output->stream, "<f8", reader->rows, &(struct shape){1, {width}});
    for (size_t i = 0; i < pieces->count; i++)
        fwrite(pieces->piece[i].chunk.targets, width * sizeof(double), pieces->piece[i].chunk.count,
               output->stream);
    return output_check(output);
}

/* Each class's name in UCS-4, padded to `length` characters, and then an empty one. The caller
 * frees the table. */
static uint32_t *widen_names(const struct names *classes, size_t length)
{
    iconv_t converter = iconv_open("UCS-4LE", "UTF-8");
    if ((intptr_t)converter == -1) {
        failure_errno("cannot convert from UTF-8");
        return NULL;
    }
    uint32_t *table = allocate(classes->count + 1, length * sizeof *table);
    for (size_t i = 0; table && i < classes->count; i++) {
        char *from = classes->name[i], *to = (char *)(table + i * length);
        size_t left = strlen(from), room = length * sizeof *table;
        if (iconv(converter, &from, &left, &to, &room) == (size_t)-1) {
            failure("the class '%s' is not UTF-8, which NumPy needs", classes->name[i]);
            free(table);
            table = NULL;
        }
    }
    iconv_close(converter);
    return table;
}

static int put_labels(const struct reader *reader, const struct pieces *pieces,
                      struct output *output)
{
    bool named = reader->schema.answers == ANSWERS_CLASSES;
    size_t length = 1;
    for (size_t i = 0; i < reader->classes.count; i++)
        length = larger(length, strlen(reader->classes.name[i]));
    uint32_t *names = named ? widen_names(&reader->classes, length) : NULL;
    if (named && !names)
        return -1;

    char description[32];
    snprintf(description, sizeof description, "<U%zu", length);
    put_header(output->stream, named ? description : "<i4", reader->rows, &(struct shape){0});
    for (size_t i = 0; i < pieces->count; i++) {
        const struct chunk *chunk = &pieces->piece[i].chunk;
        for (size_t row = 0; named && row < chunk->count; row++) {
            int32_t label = chunk->labels[row];
            size_t class = label == NO_LABEL
                               ? reader->classes.count
                               : (size_t)reader->class_map[pieces->piece[i].class_base + label];
            fwrite(names + class * length, sizeof *names, length, output->stream);
        }
        if (!named)
            fwrite(chunk->labels, sizeof *chunk->labels, chunk->count, output->stream);
    }
    free(names);
    return output_check(output);
}

int dump_npy(struct reader *reader, struct output *output, bool answers)
{
    struct pieces pieces = {0};
    struct chunk chunk;
    int result;
    while ((result = reader_next_chunk(reader, &chunk)) > 0 &&
           (result = RESERVE(pieces.piece, pieces.capacity, pieces.count + 1)) == 0)
        pieces.piece[pieces.count++] = (struct piece){chunk, reader->class_base};
    if (result == 0)
        result = !answers                             ? put_rows(reader, &pieces, output)
                 : schema_has_labels(&reader->schema) ? put_labels(reader, &pieces, output)
                                                      : put_targets(reader, &pieces, output);
    free(pieces.piece);
    return result;
}
