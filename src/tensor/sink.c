#include "tensor/sink.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "tensor/schema.h"

_Static_assert(sizeof(struct record_header) == RECORD_ALIGNMENT, "the header has no gaps");

int sink_record(struct sink *sink, const char *name, enum dtype type, const struct shape *shape,
                const void *values)
{
    static const Bytef zeros[RECORD_ALIGNMENT];
    if (shape_size(shape) > MOST_PAYLOAD_BYTES / dtype_size(type))
        return failure("%s: '%s' is past the limit of %d MiB a record", sink->output->name, name,
                       MOST_PAYLOAD_BYTES >> 20);
    size_t size = shape_size(shape) * dtype_size(type);
    size_t padding = round_up(size, RECORD_ALIGNMENT) - size;
    if (size == 0)
        values = zeros; /* to zlib, a null pointer asks for a fresh checksum */

    struct record_header header = {.version = sink->version, .type = type, .rank = shape->rank};
    memcpy(header.magic, RECORD_MAGIC, sizeof header.magic);
    snprintf(header.name, sizeof header.name, "%s", name);
    for (size_t i = 0; i < shape->rank; i++)
        header.axis[i] = (uint32_t)shape->axis[i];
    const Bytef *bytes = (const Bytef *)&header;
    header.header_checksum = crc32(0, bytes, offsetof(struct record_header, header_checksum));
    uLong sum = crc32(0, bytes, offsetof(struct record_header, checksum));
    header.checksum = crc32(crc32(sum, values, (uInt)size), zeros, (uInt)padding);

    sink->records++;
    sink->chain = crc32(sink->chain, (const Bytef *)&header.checksum, sizeof header.checksum);
    fwrite(&header, sizeof header, 1, sink->output->stream);
    fwrite(values, 1, size, sink->output->stream);
    fwrite(zeros, 1, padding, sink->output->stream);
    return output_check(sink->output);
}

int sink_tensor(struct sink *sink, const char *name, enum dtype type, const struct shape *shape,
                const void *values)
{
    struct shape part = *shape;
    part.axis[0] = 1;
    size_t slice_bytes = shape_size(&part) * dtype_size(type);
    size_t slices = larger(USUAL_PAYLOAD_BYTES / slice_bytes, 1);
    for (size_t done = 0; done < shape->axis[0]; done += slices) {
        part.axis[0] = smaller(slices, shape->axis[0] - done);
        if (sink_record(sink, name, type, &part, (const char *)values + done * slice_bytes) < 0)
            return -1;
    }
    return 0;
}

int sink_vector(struct sink *sink, const char *name, enum dtype type, size_t count,
                const void *values)
{
    return sink_tensor(sink, name, type, &(struct shape){1, {count}}, values);
}

/* Writes `text` unless making it failed, and frees it either way. */
static int sink_text(struct sink *sink, const char *name, struct buffer *text, int result)
{
    if (result == 0)
        result = sink_record(sink, name, DTYPE_U8, &(struct shape){1, {text->size}}, text->bytes);
    buffer_free(text);
    return result;
}

int sink_names(struct sink *sink, const char *name, const struct names *names, size_t first)
{
    struct buffer text = {0};
    int result = 0;
    for (size_t i = first; result == 0 && i < names->count; i++)
        result = buffer_append(&text, names->name[i], strlen(names->name[i]) + 1);
    return first < names->count ? sink_text(sink, name, &text, result) : 0;
}

int sink_begin(struct sink *sink, struct output *output, const struct meta *meta)
{
    bool is_new = meta_is_typed(meta) || meta_get(meta, UNITS_KEY);
    *sink =
        (struct sink){.output = output, .version = is_new ? SECOND_FORMAT_VERSION : FORMAT_VERSION};
    struct buffer text = {0};
    return sink_text(sink, "begin", &text, meta_format(meta, &text));
}

int sink_end(struct sink *sink, const struct meta *counts)
{
    struct meta meta = {0};
    meta_set(&meta, "records", "%" PRIu64, sink->records);
    meta_set(&meta, "chain", "%" PRIu32, sink->chain);
    if (counts)
        meta_copy(&meta, counts, "");
    struct buffer text = {0};
    int result = sink_text(sink, "end", &text, meta_format(&meta, &text));
    meta_free(&meta);
    return result;
}
