/*
 * A dense array in a file, read row by row. IDX and NumPy's .npy differ only in their headers.
 *
 * An array owns what it holds. Its errors do not name the file.
 */
#ifndef PREP_ARRAY_ARRAY_H
#define PREP_ARRAY_ARRAY_H

#include "base/input.h"
#include "tensor/values.h"

enum array_format { ARRAY_IDX, ARRAY_NPY };

/* By NumPy's letters. */
enum element {
    ELEMENT_BOOLEAN = 'b',
    ELEMENT_SIGNED = 'i',
    ELEMENT_UNSIGNED = 'u',
    ELEMENT_REAL = 'f',
    ELEMENT_BYTES = 'S',
    ELEMENT_UNICODE = 'U',
};

struct array {
    /* What the header says. */
    struct shape shape;
    enum element element;
    size_t element_size;
    bool big_endian, column_major;

    size_t width; /* the elements of a row */
    size_t next_row;
    struct input input;
    struct buffer whole; /* a column-major array, which cannot be read in order */
    struct buffer raw, converted;
};

/* Each reads a header from `array->input`. */
int idx_read_header(struct array *array);
int npy_read_header(struct array *array);

/* Close it even on failure. */
int array_open(struct array *array, const char *path, enum array_format format);
void array_close(struct array *array);

static inline bool array_holds_text(const struct array *array)
{
    return array->element == ELEMENT_BYTES || array->element == ELEMENT_UNICODE;
}

/* What these give lasts until the next read, and is NULL on failure. */
const double *array_read_numbers(struct array *array, size_t rows);
/* One row of one element, as UTF-8. */
const char *array_read_text(struct array *array);

#endif
