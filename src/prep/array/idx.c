/* The header of an IDX file: two zeros, a type, a rank, and each axis as a big-endian u32. */
#include <endian.h>

#include "base/error.h"
#include "prep/array/array.h"

static const struct {
    unsigned char code;
    enum element element;
    size_t size;
} types[] = {
    {0x08, ELEMENT_UNSIGNED, 1}, {0x09, ELEMENT_SIGNED, 1}, {0x0b, ELEMENT_SIGNED, 2},
    {0x0c, ELEMENT_SIGNED, 4},   {0x0d, ELEMENT_REAL, 4},   {0x0e, ELEMENT_REAL, 8},
};

int idx_read_header(struct array *array)
{
    unsigned char magic[4];
    if (input_read(&array->input, magic, sizeof magic) < 0)
        return -1;
    size_t type = 0, rank = magic[3];
    while (type < COUNT_OF(types) && types[type].code != magic[2])
        type++;
    if (magic[0] || magic[1] || type == COUNT_OF(types))
        return failure("is not an IDX file");
    if (rank < 1 || rank > MOST_AXES)
        return failure("has %zu axes, but may have 1 to %d", rank, MOST_AXES);

    uint32_t axes[MOST_AXES];
    if (input_read(&array->input, axes, rank * sizeof *axes) < 0)
        return -1;
    array->shape.rank = rank;
    for (size_t i = 0; i < rank; i++)
        array->shape.axis[i] = be32toh(axes[i]);
    array->element = types[type].element;
    array->element_size = types[type].size;
    array->big_endian = true;
    return 0;
}
