#include "tensor/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/common/half.h"

enum { STRETCH = 512 };

static const struct {
    const char *name;
    size_t size;
} dtypes[DTYPE_COUNT] = {{"u8", 1}, {"i32", 4}, {"f16", 2}, {"f32", 4}, {"f64", 8}};

size_t dtype_size(enum dtype type)
{
    return dtypes[type].size;
}

const char *dtype_name(enum dtype type)
{
    return dtypes[type].name;
}

bool dtype_parse(const char *name, enum dtype *type)
{
    for (*type = 0; *type < DTYPE_COUNT; ++*type)
        if (strcmp(name, dtypes[*type].name) == 0)
            return true;
    return false;
}

enum dtype dtype_common(enum dtype a, enum dtype b)
{
    enum dtype low = a < b ? a : b, high = a < b ? b : a;
    return low == DTYPE_I32 && high != DTYPE_I32 ? DTYPE_F64 : high;
}

size_t shape_size(const struct shape *shape)
{
    size_t size = 1;
    for (size_t i = 0; i < shape->rank; i++)
        if (__builtin_mul_overflow(size, shape->axis[i], &size))
            return SIZE_MAX;
    return size;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank && memcmp(a->axis, b->axis, a->rank * sizeof *a->axis) == 0;
}

struct short_text shape_text(const struct shape *shape)
{
    struct short_text result = {""};
    for (size_t i = 0; i < shape->rank; i++) {
        size_t length = strlen(result.text);
        snprintf(result.text + length, sizeof result.text - length, i ? "x%zu" : "%zu",
                 shape->axis[i]);
    }
    return result;
}

bool shape_parse(const char *text, struct shape *shape)
{
    *shape = (struct shape){0};
    while (shape->rank < MOST_AXES && *text >= '1' && *text <= '9') {
        char *end;
        shape->axis[shape->rank++] = strtoull(text, &end, 10);
        if (*end != 'x')
            return *end == '\0';
        text = end + 1;
    }
    return false;
}

void values_to_doubles(double *to, const void *from, enum dtype type, size_t count)
{
    switch (type) {
    case DTYPE_U8:
        for (size_t i = 0; i < count; i++)
            to[i] = ((const uint8_t *)from)[i];
        break;
    case DTYPE_I32:
        for (size_t i = 0; i < count; i++)
            to[i] = ((const int32_t *)from)[i];
        break;
    case DTYPE_F16:
        for (size_t i = 0; i < count; i++)
            to[i] = half_to_float(((const uint16_t *)from)[i]);
        break;
    case DTYPE_F32:
        for (size_t i = 0; i < count; i++)
            to[i] = ((const float *)from)[i];
        break;
    default:
        memcpy(to, from, count * sizeof *to);
    }
}

static bool holds(enum dtype type, double value)
{
    switch (type) {
    case DTYPE_U8:
        return value >= 0 && value <= UINT8_MAX && value == (uint8_t)value;
    case DTYPE_I32:
        return value >= INT32_MIN && value <= INT32_MAX && value == (int32_t)value;
    case DTYPE_F16:
        return !isfinite(value) || fabsf((float)value) < HALF_OVERFLOW;
    case DTYPE_F32:
        return !isfinite(value) || isfinite((float)value);
    default:
        return true;
    }
}

static size_t from_doubles(void *to, enum dtype type, const double *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!holds(type, from[i]))
            return i;
        if (type == DTYPE_U8)
            ((uint8_t *)to)[i] = (uint8_t)from[i];
        else if (type == DTYPE_I32)
            ((int32_t *)to)[i] = (int32_t)from[i];
        else if (type == DTYPE_F16)
            ((uint16_t *)to)[i] = float_to_half((float)from[i]);
        else if (type == DTYPE_F32)
            ((float *)to)[i] = (float)from[i];
        else
            ((double *)to)[i] = from[i];
    }
    return count;
}

size_t values_convert(void *to, enum dtype to_type, const void *from, enum dtype from_type,
                      size_t count)
{
    if (to_type == from_type) {
        memcpy(to, from, count * dtype_size(to_type));
        return count;
    }
    for (size_t done = 0; done < count; done += STRETCH) {
        double wide[STRETCH];
        size_t length = smaller(STRETCH, count - done);
        values_to_doubles(wide, (const char *)from + done * dtype_size(from_type), from_type,
                          length);
        size_t held = from_doubles((char *)to + done * dtype_size(to_type), to_type, wide, length);
        if (held < length)
            return done + held;
    }
    return count;
}

/* No early exit, so that the loops vectorise. */
static bool all_finite(const void *values, enum dtype type, size_t first, size_t end)
{
    int bad = 0;
    if (type == DTYPE_F16)
        for (size_t i = first; i < end; i++)
            bad |= (((const uint16_t *)values)[i] & HALF_EXPONENT) == HALF_EXPONENT;
    else if (type == DTYPE_F32)
        for (size_t i = first; i < end; i++)
            bad |= !isfinite(((const float *)values)[i]);
    else if (type == DTYPE_F64)
        for (size_t i = first; i < end; i++)
            bad |= !isfinite(((const double *)values)[i]);
    return !bad;
}

size_t values_first_nonfinite(const void *values, enum dtype type, size_t count)
{
    if (all_finite(values, type, 0, count))
        return count;
    size_t place = 0;
    while (all_finite(values, type, place, place + 1))
        place++;
    return place;
}
