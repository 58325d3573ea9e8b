#include "prep/array/array.h"

#include <string.h>

#include "base/error.h"
#include "kernels/common/half.h"
#include "tensor/schema.h"

int array_open(struct array *array, const char *path, enum array_format format)
{
    *array = (struct array){0};
    if (input_open(&array->input, path, INPUT_ONCE) < 0)
        return -1;
    if (input_peek(&array->input) == EOF)
        return array->input.failed ? -1 : failure("is empty");
    if ((format == ARRAY_IDX ? idx_read_header(array) : npy_read_header(array)) < 0)
        return -1;

    size_t size = shape_size(&array->shape);
    if (size == 0)
        return failure("holds no values: its shape is %s", shape_text(&array->shape).text);
    array->width = size / array->shape.axis[0];
    if (size >= SIZE_MAX / array->element_size || array->width > MOST_ROW_VALUES)
        return failure("claims the shape %s, past the limit of %d values a row",
                       shape_text(&array->shape).text, MOST_ROW_VALUES);
    array->column_major &= array->shape.rank > 1;
    return array->column_major
               ? input_fill(&array->input, &array->whole, size * array->element_size)
               : 0;
}

void array_close(struct array *array)
{
    input_close(&array->input);
    buffer_free(&array->whole);
    buffer_free(&array->raw);
    buffer_free(&array->converted);
}

/* Where the element at `place` in a row-major row lies in a column-major one. */
static size_t transposed(const struct shape *shape, size_t place)
{
    size_t result = 0;
    for (size_t i = shape->rank - 1; i > 0; i--) {
        result = result * shape->axis[i] + place % shape->axis[i];
        place /= shape->axis[i];
    }
    return result;
}

static int read_raw(struct array *array, size_t rows)
{
    size_t size = array->element_size, width = array->width, first = array->next_row;
    array->next_row += rows;
    if (!array->column_major)
        return input_fill(&array->input, &array->raw, rows * width * size);
    if (RESERVE(array->raw.bytes, array->raw.capacity, rows * width * size) < 0)
        return -1;
    for (size_t place = 0; place < width; place++) {
        size_t column = transposed(&array->shape, place) * array->shape.axis[0] + first;
        for (size_t row = 0; row < rows; row++)
            memcpy(array->raw.bytes + (row * width + place) * size,
                   array->whole.bytes + (column + row) * size, size);
    }
    return 0;
}

static uint64_t load(const char *bytes, size_t size, bool big_endian)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[big_endian ? i : size - 1 - i];
    return bits;
}

static double number_of(uint64_t bits, enum element element, size_t size)
{
    if (element == ELEMENT_SIGNED) {
        uint64_t sign = (uint64_t)1 << (8 * size - 1) % 64;
        return (double)(int64_t)((bits ^ sign) - sign);
    }
    if (element != ELEMENT_REAL)
        return (double)bits;
    if (size < sizeof(double))
        return size == 2 ? half_to_float((uint16_t)bits) : float_of_bits((uint32_t)bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

const double *array_read_numbers(struct array *array, size_t rows)
{
    size_t count = rows * array->width, size = array->element_size;
    array->converted.size = 0;
    double *numbers =
        read_raw(array, rows) < 0 ? NULL : buffer_extend(&array->converted, count * sizeof(double));
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = number_of(load(array->raw.bytes + i * size, size, array->big_endian),
                               array->element, size);
    return numbers;
}

static char *put_utf8(char *to, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *to++ = (char)(leads[tail] | point >> 6 * tail);
    while (tail--)
        *to++ = (char)(0x80 | (point >> 6 * tail & 0x3f));
    return to;
}

const char *array_read_text(struct array *array)
{
    size_t size = array->element_size;
    array->converted.size = 0;
    char *text = read_raw(array, 1) < 0 ? NULL : buffer_extend(&array->converted, size + 1);
    if (!text)
        return NULL;
    char *end = text;
    if (array->element == ELEMENT_BYTES)
        end = mempcpy(text, array->raw.bytes, size);
    else
        for (size_t i = 0; i < size; i += 4)
            end = put_utf8(end, (uint32_t)load(array->raw.bytes + i, 4, array->big_endian));
    *end = '\0';
    return text;
}
