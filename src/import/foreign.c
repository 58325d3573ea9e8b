#include "import/foreign.h"

#include <string.h>

#include "base/error.h"
#include "kernels/common/half.h"

static const size_t sizes[] = {
    [FOREIGN_F16] = 2, [FOREIGN_BF16] = 2, [FOREIGN_F32] = 4, [FOREIGN_F64] = 8, [FOREIGN_I64] = 8};

int foreign_add_axis(struct foreign *tensor, int64_t length)
{
    if (tensor->rank == MOST_FOREIGN_AXES || length < 0 || length > INT32_MAX)
        return failure("has more than %d axes, or one of an impossible length", MOST_FOREIGN_AXES);
    tensor->axis[tensor->rank++] = (size_t)length;
    return 0;
}

size_t foreign_count(const struct foreign *tensor)
{
    size_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++)
        if (__builtin_mul_overflow(count, tensor->axis[i], &count))
            return SIZE_MAX;
    return count;
}

int foreign_check(const struct foreign *tensor)
{
    size_t size = sizes[tensor->type];
    if (!size)
        return failure("'%s' does not hold floats", tensor->name);
    if (tensor->bytes.size % size || tensor->bytes.size / size != foreign_count(tensor))
        return failure("'%s' has %zu bytes, which do not fit its shape %s", tensor->name,
                       tensor->bytes.size, foreign_shape_text(tensor).text);
    return 0;
}

double foreign_at(const struct foreign *tensor, size_t place)
{
    union {
        uint16_t half;
        float single;
        double real;
        int64_t whole;
    } value;
    const uint8_t *at = tensor->bytes.at + place * sizes[tensor->type];
    if (tensor->type == FOREIGN_F32) /* apart, so that the usual copy is of a known size */
        return *(float *)memcpy(&value.single, at, sizeof value.single);
    memcpy(&value, at, sizes[tensor->type]);
    return tensor->type == FOREIGN_F16    ? half_to_float(value.half)
           : tensor->type == FOREIGN_BF16 ? float_of_bits((uint32_t)value.half << 16)
           : tensor->type == FOREIGN_F64  ? value.real
                                          : (double)value.whole;
}

struct short_text foreign_shape_text(const struct foreign *tensor)
{
    struct short_text result = {"1"};
    for (size_t i = 0, used = 0; i < tensor->rank && used < sizeof result.text; i++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, i ? "x%zu" : "%zu",
                                 tensor->axis[i]);
    return result;
}
