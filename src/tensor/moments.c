#include "tensor/moments.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* Values are taken a tile at a time: two exact passes over it in cache, then one merge. */
enum { TILE_VALUES = 2048, TILE_FEATURES = 64 };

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

/*
 * Merges `count` values, `stride` apart, into one feature by the rule of Chan, Golub and LeVeque.
 */
static void merge(struct moments *moments, size_t feature, const double *values, size_t count,
                  size_t stride)
{
    double origin = values[0], sum = 0, squares = 0;
    double least = moments->least[feature], most = moments->most[feature];
    for (size_t i = 0; i < count * stride; i += stride) {
        sum += values[i] - origin;
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    double mean = origin + sum / (double)count;
    for (size_t i = 0; i < count * stride; i += stride)
        squares += (values[i] - mean) * (values[i] - mean);

    double gap = mean - moments->mean[feature];
    double share = (double)count / (double)(moments->count + count);
    moments->mean[feature] += gap * share;
    moments->squares[feature] += squares + gap * (gap * share * (double)moments->count);
    moments->least[feature] = least;
    moments->most[feature] = most;
}

void moments_add(struct moments *moments, const void *values, enum dtype type, size_t count)
{
    size_t features = moments->features, size = dtype_size(type);
    size_t tile_rows = TILE_VALUES / smaller(features, TILE_FEATURES);
    for (size_t row = 0; row < count; row += tile_rows) {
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
                merge(moments, first + i, tile + i, rows, width);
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
