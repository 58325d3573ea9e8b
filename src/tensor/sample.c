#include "tensor/sample.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

int row_sample_start(struct row_sample *sample, size_t width, size_t capacity)
{
    capacity = round_up(capacity, 2);
    *sample = (struct row_sample){allocate(capacity * width, sizeof(double)), width,
                                  .capacity = capacity, .stride = 1};
    return sample->values ? 0 : -1;
}

static void thin_out(struct row_sample *sample)
{
    sample->count /= 2;
    sample->stride *= 2;
    for (size_t i = 1; i < sample->count; i++)
        memcpy(sample->values + i * sample->width, sample->values + 2 * i * sample->width,
               sample->width * sizeof *sample->values);
}

/* Anywhere in the next stride, so that no period in the data hides its values. */
static uint64_t next_row(const struct row_sample *sample)
{
    return sample->count * sample->stride + random_bits(0, sample->count) % sample->stride;
}

void row_sample_add(struct row_sample *sample, const void *values, enum dtype type, size_t rows)
{
    size_t width = sample->width;
    while (sample->values && next_row(sample) < sample->seen + rows) {
        size_t row = next_row(sample) - sample->seen;
        values_to_doubles(sample->values + sample->count * width,
                          (const char *)values + row * width * dtype_size(type), type, width);
        if (++sample->count == sample->capacity)
            thin_out(sample);
    }
    sample->seen += rows;
}

void row_sample_free(struct row_sample *sample)
{
    free(sample->values);
    *sample = (struct row_sample){0};
}
