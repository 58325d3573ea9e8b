#include "import/safetensors.h"

#include <string.h>

#include "base/error.h"

enum { MOST_HEADER_BYTES = 16 << 20 };

int safetensors_open(struct safetensors *file, struct slice bytes)
{
    uint64_t length;
    json_error_t error;
    *file = (struct safetensors){0};
    memcpy(&length, bytes.at, sizeof length);
    if (length > smaller(bytes.size - sizeof length, MOST_HEADER_BYTES))
        return failure("its header is cut short, or past the limit of %d MiB",
                       MOST_HEADER_BYTES >> 20);
    file->data =
        (struct slice){bytes.at + sizeof length + length, bytes.size - sizeof length - length};
    file->header =
        json_loadb((const char *)bytes.at + sizeof length, length, JSON_REJECT_DUPLICATES, &error);
    if (!file->header)
        return failure("its header is not JSON: %s", error.text);
    return (file->taken = json_object()) ? 0 : failure("out of memory");
}

static enum foreign_type type_of(const json_t *entry)
{
    static const char *const names[] = {[FOREIGN_F16] = "F16",
                                        [FOREIGN_BF16] = "BF16",
                                        [FOREIGN_F32] = "F32",
                                        [FOREIGN_F64] = "F64"};
    const char *name = json_string_value(json_object_get(entry, "dtype"));
    for (enum foreign_type type = FOREIGN_F16; name && type < COUNT_OF(names); type++)
        if (strcmp(name, names[type]) == 0)
            return type;
    return FOREIGN_OTHER;
}

int safetensors_take(struct safetensors *file, const char *name, struct foreign *tensor)
{
    void *place = json_object_iter_at(file->header, name);
    if (!place)
        return failure("lacks the tensor '%s'", name);
    json_t *entry = json_object_iter_value(place), *shape;
    json_int_t start, end;
    *tensor = (struct foreign){json_object_iter_key(place), .type = type_of(entry)};
    if (json_unpack(entry, "{s:o, s:[II!]}", "shape", &shape, "data_offsets", &start, &end) < 0 ||
        start < 0 || end < start || (uint64_t)end > file->data.size)
        return failure("'%s' has no shape, or lies outside the file, which may be cut short", name);
    tensor->bytes = (struct slice){file->data.at + start, (size_t)(end - start)};
    for (size_t i = 0; i < json_array_size(shape); i++)
        if (foreign_add_axis(tensor, json_integer_value(json_array_get(shape, i))) < 0)
            return failure_in("'%s'", name);
    return json_object_set_new(file->taken, name, json_true()) < 0 ? failure("out of memory") : 0;
}

const char *safetensors_left_over(const struct safetensors *file)
{
    for (void *place = json_object_iter(file->header); place;
         place = json_object_iter_next(file->header, place))
        if (type_of(json_object_iter_value(place)) != FOREIGN_OTHER &&
            !json_object_get(file->taken, json_object_iter_key(place)))
            return json_object_iter_key(place);
    return NULL;
}

void safetensors_close(struct safetensors *file)
{
    json_decref(file->header);
    json_decref(file->taken);
}
