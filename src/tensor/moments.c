#include "tensor/moments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/common/simd.h"

/* Values are taken a tile at a time: two exact passes over it in cache, then one merge. */
enum { TILE_VALUES = 2048, TILE_FEATURES = 64 };
/* A run is whole pixels of up to four channels. So many runs overflow none of the sums. */
enum { BYTE_RUN = 192, MOST_BYTE_FEATURES = 4, MOST_RUNS = 1 << 14 };

size_t moments_features_of(const struct shape *shape)
{
    return shape->rank == 3 ? shape->axis[2] : shape_size(shape);
}

int moments_create(struct moments *moments, size_t features)
{
    double *all = allocate(4 * features, sizeof *all);
    *moments = (struct moments){0};
    if (!all)
        return -1;
    *moments =
        (struct moments){features, 0, all, all + features, all + 2 * features, all + 3 * features};
    moments_reset(moments);
    return 0;
}

void moments_reset(struct moments *moments)
{
    moments->count = 0;
    for (size_t i = 0; i < moments->features; i++) {
        moments->mean[i] = moments->squares[i] = 0;
        moments->least[i] = INFINITY;
        moments->most[i] = -INFINITY;
    }
}

/* Of some values of one feature. */
struct summary {
    double count, mean, squares, least, most;
};

/* By the rule of Chan, Golub and LeVeque. */
static void merge(struct moments *moments, size_t feature, struct summary more)
{
    double gap = more.mean - moments->mean[feature];
    double share = more.count / ((double)moments->count + more.count);
    moments->mean[feature] += gap * share;
    moments->squares[feature] += more.squares + gap * (gap * share * (double)moments->count);
    moments->least[feature] = fmin(moments->least[feature], more.least);
    moments->most[feature] = fmax(moments->most[feature], more.most);
}

static struct summary summary_of(const double *values, size_t count, size_t stride)
{
    double origin = values[0], sum = 0, squares = 0, least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count * stride; i += stride) {
        sum += values[i] - origin;
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    double mean = origin + sum / (double)count;
    for (size_t i = 0; i < count * stride; i += stride)
        squares += (values[i] - mean) * (values[i] - mean);
    return (struct summary){(double)count, mean, squares, least, most};
}

/* Pictures are most of all data, and their sums are exact in whole numbers. */
VECTORISED static void add_byte_runs(struct moments *moments, const uint8_t *bytes, size_t runs)
{
    uint32_t sums[BYTE_RUN] = {0}, squares[BYTE_RUN] = {0};
    uint8_t least[BYTE_RUN], most[BYTE_RUN] = {0};
    memset(least, UINT8_MAX, sizeof least);
    for (size_t run = 0; run < runs; run++, bytes += BYTE_RUN) {
        for (size_t i = 0; i < BYTE_RUN; i++) {
            sums[i] += bytes[i];
            squares[i] += (uint32_t)bytes[i] * bytes[i];
            least[i] = bytes[i] < least[i] ? bytes[i] : least[i];
            most[i] = bytes[i] > most[i] ? bytes[i] : most[i];
        }
    }
    size_t rows = runs * BYTE_RUN / moments->features;
    for (size_t feature = 0; feature < moments->features; feature++) {
        uint64_t sum = 0, square = 0;
        struct summary more = {(double)rows, .least = UINT8_MAX};
        for (size_t i = feature; i < BYTE_RUN; i += moments->features) {
            sum += sums[i];
            square += squares[i];
            more.least = fmin(more.least, least[i]);
            more.most = fmax(more.most, most[i]);
        }
        more.mean = (double)sum / more.count;
        more.squares = (double)(square * rows - sum * sum) / more.count;
        merge(moments, feature, more);
    }
    moments->count += rows;
}

void moments_add(struct moments *moments, const void *values, enum dtype type, size_t count)
{
    size_t features = moments->features, size = dtype_size(type);
    size_t tile_rows = TILE_VALUES / smaller(features, TILE_FEATURES);
    size_t row = 0, runs;
    while (type == DTYPE_U8 && features <= MOST_BYTE_FEATURES &&
           (runs = smaller((count - row) * features / BYTE_RUN, MOST_RUNS))) {
        add_byte_runs(moments, (const uint8_t *)values + row * features, runs);
        row += runs * BYTE_RUN / features;
    }
    for (; row < count; row += tile_rows) {
        size_t rows = smaller(tile_rows, count - row);
        for (size_t first = 0; first < features; first += TILE_FEATURES) {
            double tile[TILE_VALUES];
            size_t width = smaller(TILE_FEATURES, features - first);
            const char *corner = (const char *)values + (row * features + first) * size;
            if (width == features)
                values_to_doubles(tile, corner, type, rows * width);
            else
                for (size_t i = 0; i < rows; i++)
                    values_to_doubles(tile + i * width, corner + i * features * size, type, width);
            for (size_t i = 0; i < width; i++)
                merge(moments, first + i, summary_of(tile + i, rows, width));
        }
        moments->count += rows;
    }
}

double moments_scale(const struct moments *moments, size_t feature)
{
    double deviation = sqrt(moments->squares[feature] / (double)moments->count);
    return moments->most[feature] > moments->least[feature] && deviation > 0 ? deviation : 1;
}

void moments_free(struct moments *moments)
{
    free(moments->mean);
    *moments = (struct moments){0};
}
