#include "dist/delta.h"

#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "kernels/common/shared.h"
#include "kernels/common/simd.h"

enum { BLOCK = 256, MOST_STEPS = 7 /* of four bits */ };
/* A smaller change waits until it has grown, since its scale would have no reciprocal. */
static const float LEAST_CHANGE = 1e-30F;

/* Goes through the blocks of each member in turn. */
struct cursor {
    const struct delta *delta;
    size_t place, count; /* in the weights */
    float *scale;
    uint8_t *codes;
};

static size_t block_bytes(const struct delta *delta)
{
    return BLOCK / (delta->width == TWO_BITS ? 4 : 2);
}

static size_t scale_count(const struct delta *delta)
{
    return delta->members * divide_up(delta->trained, BLOCK);
}

static size_t statistic_count(const struct delta *delta)
{
    return delta->members * (delta->stride - delta->trained);
}

static struct cursor block_at(const struct delta *delta, size_t block)
{
    size_t blocks = larger(divide_up(delta->trained, BLOCK), 1), changed = 0;
    size_t member = block / blocks, done = block % blocks * BLOCK;
    for (size_t i = 0; i < block; i++)
        changed += delta->scales[i] > 0;
    return (struct cursor){delta, member * delta->stride + done,
                           smaller(delta->trained - done, BLOCK), delta->scales + block,
                           delta->codes + changed * block_bytes(delta)};
}

/* After the last block, the count is 0. */
static void next_block(struct cursor *at)
{
    const struct delta *delta = at->delta;
    at->codes += *at->scale++ > 0 ? block_bytes(delta) : 0;
    size_t member = at->place / delta->stride, done = at->place % delta->stride + at->count;
    if (done == delta->trained) {
        member++;
        done = 0;
    }
    at->place = member * delta->stride + done;
    at->count = member < delta->members ? smaller(delta->trained - done, BLOCK) : 0;
}

int delta_create(struct delta *delta, struct model *model, enum code_width width)
{
    struct arena *arena = &model->arena;
    *delta = (struct delta){width, model->members, model->weight_count / model->members,
                            .trained = model->trained_count};
    delta->scales = arena_allocate(arena, scale_count(delta), sizeof *delta->scales);
    delta->codes = arena_allocate(arena, scale_count(delta), block_bytes(delta));
    delta->statistics = arena_allocate(arena, statistic_count(delta), sizeof *delta->statistics);
    return arena->failed ? -1 : 0;
}

/* Magnitudes are in the order of their bits, by which a NaN is the largest of all. */
SHARED float largest_of(const float *values)
{
    int32_t bits[BLOCK], most = 0;
    memcpy(bits, values, sizeof bits);
    for (size_t i = 0; i < BLOCK; i++)
        most = (bits[i] & INT32_MAX) > most ? bits[i] & INT32_MAX : most;
    return float_of_bits((uint32_t)most);
}

/*
 * Two bits cannot reach the largest change without losing the usual ones, so it is clipped, and its
 * rest goes with later rounds. The mean of the magnitudes, weighted by themselves, is about the
 * best step for normal changes; and it passes over zeros, of which an embedding's block may have
 * most.
 */
SHARED float usual_of(const float *changes, float largest)
{
    enum { GRADES = 1024 }; /* whole numbers may be summed in any order */
    float grades_a_unit = GRADES / largest;
    int32_t squares = 0, magnitudes = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        int32_t magnitude = (int32_t)(fabsf(changes[i]) * grades_a_unit);
        squares += magnitude * magnitude;
        magnitudes += magnitude;
    }
    return (float)squares / (float)magnitudes / grades_a_unit;
}

/* A block is cut into as many runs as a byte has codes, and the first has the lowest bits. */
SHARED void pack(uint8_t *restrict codes, const float *changes, float scale, int bits)
{
    int run = BLOCK * bits / 8, most = (1 << bits) - 1;
    float steps_a_unit = 1 / scale, zero = (float)(1 << (bits - 1));
    for (int i = 0; i < run; i++) {
        int byte = 0;
        for (int k = 0; k < 8 / bits; k++) {
            int code = (int)(changes[k * run + i] * steps_a_unit + (zero + 0.5F));
            byte |= (code < 0 ? 0 : code > most ? most : code) << k * bits;
        }
        codes[i] = (uint8_t)byte;
    }
}

SHARED void unpack(float *restrict changes, const uint8_t *codes, float scale, int bits)
{
    int run = BLOCK * bits / 8, most = (1 << bits) - 1, zero = 1 << (bits - 1);
    for (int i = 0; i < run; i++)
        for (int k = 0; k < 8 / bits; k++)
            changes[k * run + i] = scale * (float)((codes[i] >> k * bits & most) - zero);
}

SHARED void encode_block(const struct cursor *at, const float *changes, float largest)
{
    if (largest < LEAST_CHANGE) {
        *at->scale = 0;
    } else if (at->delta->width == TWO_BITS) {
        *at->scale = usual_of(changes, largest);
        pack(at->codes, changes, *at->scale, 2);
    } else {
        *at->scale = largest / MOST_STEPS;
        pack(at->codes, changes, *at->scale, 4);
    }
}

SHARED void decode_block(float *changes, const struct cursor *at, float gain)
{
    if (*at->scale == 0)
        memset(changes, 0, BLOCK * sizeof *changes);
    else if (at->delta->width == TWO_BITS)
        unpack(changes, at->codes, gain * *at->scale, 2);
    else
        unpack(changes, at->codes, gain * *at->scale, 4);
}

VECTORISED int delta_encode(struct delta *delta, const float *from, const float *to)
{
    struct cursor at = block_at(delta, 0);
    for (; at.count; next_block(&at)) {
        float changes[BLOCK];
        for (size_t i = 0; i < at.count; i++)
            changes[i] = to[at.place + i] - from[at.place + i];
        memset(changes + at.count, 0, (BLOCK - at.count) * sizeof *changes);
        float largest = largest_of(changes);
        if (!isfinite(largest))
            return failure_as(STATUS_DIVERGED, "training diverged: a weight is not finite");
        encode_block(&at, changes, largest);
    }
    delta->code_bytes = (size_t)(at.codes - delta->codes);
    for (size_t member = 0; member < delta->members; member++)
        memcpy(delta_statistics(delta, member), to + member * delta->stride + delta->trained,
               (delta->stride - delta->trained) * sizeof *to);
    return 0;
}

VECTORISED void delta_add(const struct delta *delta, float *weights, float gain, size_t part,
                          size_t parts)
{
    struct range blocks = share_of(scale_count(delta), 1, part, parts);
    for (struct cursor at = block_at(delta, blocks.first); blocks.count--; next_block(&at)) {
        float changes[BLOCK];
        decode_block(changes, &at, gain);
        for (size_t i = 0; i < at.count; i++)
            weights[at.place + i] += changes[i];
    }
}

VECTORISED void delta_adopt(const struct delta *merged, const struct delta *sent, float *own)
{
    struct cursor at = block_at(merged, 0), at_sent = block_at(sent, 0);
    for (; at.count; next_block(&at), next_block(&at_sent)) {
        float changes[BLOCK], made[BLOCK];
        decode_block(changes, &at, 1);
        decode_block(made, &at_sent, 1);
        for (size_t i = 0; i < at.count; i++)
            own[at.place + i] += changes[i] - made[i];
    }
    for (size_t member = 0; member < merged->members; member++)
        memcpy(own + member * merged->stride + merged->trained, delta_statistics(merged, member),
               (merged->stride - merged->trained) * sizeof *own);
}

int delta_write(const struct delta *delta, struct sink *sink)
{
    if (sink_vector(sink, "scales", DTYPE_F32, scale_count(delta), delta->scales) < 0 ||
        sink_vector(sink, "codes", DTYPE_U8, delta->code_bytes, delta->codes) < 0 ||
        sink_vector(sink, "statistics", DTYPE_F32, statistic_count(delta), delta->statistics) < 0)
        return -1;
    return sink_end(sink, NULL);
}

/* An array that comes in any number of records. */
struct array {
    const char *name;
    void *bytes;
    size_t size, filled;
};

static bool take_record(struct array *array, const struct record *record)
{
    if (strcmp(record->name, array->name) != 0 || record->size > array->size - array->filled)
        return false;
    memcpy((char *)array->bytes + array->filled, record->payload, record->size);
    array->filled += record->size;
    return true;
}

int delta_read(struct delta *delta, struct source *source)
{
    struct array scales = {"scales", delta->scales, .size = scale_count(delta) * sizeof(float)};
    struct array codes = {"codes", delta->codes, .size = scale_count(delta) * block_bytes(delta)};
    struct array statistics = {"statistics", delta->statistics,
                               .size = statistic_count(delta) * sizeof(float)};
    struct record record;
    int found;
    while ((found = source_next(source, &record)) > 0 &&
           (take_record(&scales, &record) || take_record(&codes, &record) ||
            take_record(&statistics, &record)))
        continue;
    if (found < 0)
        return -1;
    bool fits = !found && scales.filled == scales.size && statistics.filled == statistics.size;
    delta->code_bytes = 0;
    for (size_t i = 0; i < scale_count(delta); i++) {
        delta->code_bytes += delta->scales[i] > 0 ? block_bytes(delta) : 0;
        fits &= delta->scales[i] >= 0 && isfinite(delta->scales[i]);
    }
    return fits && codes.filled == delta->code_bytes
               ? 0
               : failure("%s: the update does not fit the model", source->name);
}
