/* The size of a header, the header in JSON, and then the tensors, with no gap between them. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "export/export.h"
#include "model/parts.h"

enum { MOST_HEADER_BYTES = 100000000, ALIGNMENT = 8 };

/* The doubles go first, so that every tensor is aligned for a reader that maps the file. */
static int compare_parts(const void *a, const void *b)
{
    const struct part *one = a, *other = b;
    if (one->type != other->type)
        return one->type == DTYPE_F64 ? -1 : 1;
    return strverscmp(one->name, other->name);
}

static int put_header(FILE *stream, const struct meta *meta, const struct parts *parts)
{
    fputs("{\"__metadata__\":{", stream);
    for (size_t i = 0; i < meta->keys.count; i++) {
        fputs(i ? "," : "", stream);
        if (json_put_string(stream, meta->keys.name[i]) < 0 || putc(':', stream) == EOF ||
            json_put_string(stream, meta->values[i]) < 0)
            return -1;
    }
    putc('}', stream);
    size_t offset = 0;
    for (const struct part *part = parts->part; part < parts->part + parts->count; part++) {
        fprintf(stream, ",\"%s\":{\"dtype\":\"%s\",\"shape\":[", part->name,
                part->type == DTYPE_F64 ? "F64" : "F32");
        for (size_t i = 0; i < part->shape.rank; i++)
            fprintf(stream, "%s%zu", i ? "," : "", part->shape.axis[i]);
        fprintf(stream, "],\"data_offsets\":[%zu,%zu]}", offset, offset + part_bytes(part));
        offset += part_bytes(part);
    }
    putc('}', stream);
    fprintf(stream, "%*s", (int)(-ftell(stream) & (ALIGNMENT - 1)), "");
    return 0;
}

static int put_file(FILE *stream, const struct meta *meta, const struct parts *parts)
{
    char *header = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&header, &size);
    if (!memory)
        return failure("out of memory");
    int result = put_header(memory, meta, parts);
    if (fclose(memory) != 0)
        result = failure("out of memory");
    if (result == 0 && size > MOST_HEADER_BYTES)
        result = failure("its names are past the format's limit of %d bytes", MOST_HEADER_BYTES);
    if (result == 0) {
        fwrite(&(uint64_t){size}, sizeof(uint64_t), 1, stream);
        fwrite(header, 1, size, stream);
        for (size_t i = 0; i < parts->count; i++)
            fwrite(parts->part[i].values, 1, part_bytes(&parts->part[i]), stream);
    }
    free(header);
    return result;
}

int export_safetensors(const struct model *model, FILE *stream)
{
    struct model trained = *model;
    trained.moments = trained.outer_momentum = NULL;
    struct meta meta = {0};
    struct parts *parts = parts_of(&trained);
    int result = parts ? export_describe(model, &meta) : -1;
    if (result == 0) {
        qsort(parts->part, parts->count, sizeof *parts->part, compare_parts);
        result = put_file(stream, &meta, parts);
    }
    free(parts);
    meta_free(&meta);
    return result;
}
