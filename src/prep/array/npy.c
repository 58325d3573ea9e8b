/*
 * The header of a .npy file: a magic string, a version, a length, and a Python literal such as
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
 */
#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "prep/array/array.h"

enum { MOST_HEADER_BYTES = 1 << 16, MOST_TEXT_LENGTH = 1 << 16 };

/* What follows `key` and its colon; "" where it is absent. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static int parse_type(struct array *array, const char *text)
{
    bool known = *text && strchr("<>|=", text[0]) && text[1] && isdigit((unsigned char)text[2]);
    size_t size = known ? strtoull(text + 2, NULL, 10) : 0;
    array->big_endian = text[0] == '>';
    array->element = known ? (enum element)text[1] : 0;
    array->element_size = array->element == ELEMENT_UNICODE ? 4 * size : size;
    bool wide = size == 2 || size == 4 || size == 8;
    switch (array->element) {
    case ELEMENT_BOOLEAN:
    case ELEMENT_SIGNED:
    case ELEMENT_UNSIGNED:
        known = size == 1 || wide;
        break;
    case ELEMENT_REAL:
        known = wide;
        break;
    case ELEMENT_BYTES:
    case ELEMENT_UNICODE:
        known = size >= 1 && size <= MOST_TEXT_LENGTH;
        break;
    default:
        known = false;
    }
    if (known)
        return 0;
    if (*text == '[')
        return failure("holds records with named fields; save a plain array of numbers");
    return failure("its type '%.*s' is not supported; convert it with astype(float) or astype(str)",
                   (int)smaller(strcspn(text, "'\""), 32), text);
}

static int parse_shape(struct shape *shape, const char *text)
{
    if (*text++ != '(')
        return failure("the header has no shape");
    for (char *end; isdigit((unsigned char)*text); text = end + strspn(end, "L, ")) {
        if (shape->rank == MOST_AXES)
            return failure("has more than %d axes", MOST_AXES);
        shape->axis[shape->rank++] = strtoull(text, &end, 10);
    }
    if (*text != ')')
        return failure("the header's shape is malformed");
    return shape->rank ? 0 : failure("holds a single value, not an array of rows");
}

int npy_read_header(struct array *array)
{
    unsigned char magic[8];
    if (input_read(&array->input, magic, sizeof magic) < 0)
        return -1;
    if (memcmp(magic, "PK", 2) == 0)
        return failure("is a .npz archive; take one array out, as with: unzip -p FILE NAME.npy");
    if (memcmp(magic, "\x93NUMPY", 6) != 0)
        return failure("is not a .npy file");
    if (magic[6] < 1 || magic[6] > 3)
        return failure("is a .npy file of the unknown version %d", magic[6]);

    uint32_t length = 0;
    if (input_read(&array->input, &length, magic[6] == 1 ? 2 : 4) < 0)
        return -1;
    length = le32toh(length);
    if (length > MOST_HEADER_BYTES)
        return failure("the header is past the limit of %d bytes", MOST_HEADER_BYTES);
    if (input_fill(&array->input, &array->raw, length) < 0 || buffer_append(&array->raw, "", 1) < 0)
        return -1;

    const char *header = array->raw.bytes, *order = value_of(header, "fortran_order");
    if (parse_type(array, value_of(header, "descr")) < 0)
        return -1;
    array->column_major = starts_with(order, "True");
    if (!array->column_major && !starts_with(order, "False"))
        return failure("the header does not say the order of the axes");
    return parse_shape(&array->shape, value_of(header, "shape"));
}
