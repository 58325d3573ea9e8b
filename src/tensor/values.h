/*
 * Element types, shapes, and conversion between types. The caller owns every array.
 */
#ifndef TENSOR_VALUES_H
#define TENSOR_VALUES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

/* The numbers are those in a record's header. */
enum dtype { DTYPE_U8, DTYPE_I32, DTYPE_F16, DTYPE_F32, DTYPE_F64, DTYPE_COUNT };
/* In the order of the enum, for an option's table. */
#define DTYPE_CHOICES "u8|i32|f16|f32|f64"

enum { MOST_AXES = 4 };

/* Row-major. An image is height x width x channels. */
struct shape {
    size_t rank;
    size_t axis[MOST_AXES];
};

static inline struct shape vector_of(size_t length)
{
    return (struct shape){1, {length}};
}

size_t dtype_size(enum dtype type);
const char *dtype_name(enum dtype type);
bool dtype_parse(const char *name, enum dtype *type);
/* The narrowest type that holds every value of both. */
enum dtype dtype_common(enum dtype a, enum dtype b);

/* The number of elements; SIZE_MAX where that overflows. */
size_t shape_size(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);
/* As "28x28x1". */
struct short_text shape_text(const struct shape *shape);
bool shape_parse(const char *text, struct shape *shape);

void values_to_doubles(double *to, const void *from, enum dtype type, size_t count);
/*
 * Returns how many values it converted. It stops short at one that `to_type` cannot hold: out of
 * range, or a fraction for an integer type. Rounding to a floating type is no failure.
 */
size_t values_convert(void *to, enum dtype to_type, const void *from, enum dtype from_type,
                      size_t count);
/* The place of the first infinity or NaN, or `count` where there is none. */
size_t values_first_nonfinite(const void *values, enum dtype type, size_t count);

#endif
