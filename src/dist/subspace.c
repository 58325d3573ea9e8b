#include "dist/subspace.h"

#include <math.h>
#include <string.h>

#include "kernels/common/shared.h"
#include "kernels/common/simd.h"

/* With less of its squared length left, a vector is mostly the rounding of those before it. */
static const float LEAST_LEFT = 1e-7F;

SHARED float dot(const float *a, const float *b, size_t count)
{
    enum { SUMS = 4 * LANES }; /* enough to hide an addition's latency */
    float sums[SUMS] = {0};
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (size_t lane = 0; lane < SUMS; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (size_t lane = 0; i + lane < count; lane++)
        sums[lane] += a[i + lane] * b[i + lane];
    for (size_t half = SUMS / 2; half > 0; half /= 2)
        for (size_t lane = 0; lane < half; lane++)
            sums[lane] += sums[lane + half];
    return sums[0];
}

SHARED void add_multiple(float *restrict to, const float *restrict values, float gain, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] += gain * values[i];
}

/* Gram-Schmidt, on all but the first. */
SHARED void orthonormalise(struct subspace subspace)
{
    size_t width = subspace.width;
    for (size_t k = 1; k <= subspace.rank; k++) {
        float *vector = subspace.basis + k * width, whole = dot(vector, vector, width);
        for (const float *earlier = subspace.basis; earlier < vector; earlier += width)
            add_multiple(vector, earlier, -dot(vector, earlier, width), width);
        float left = dot(vector, vector, width);
        float gain = left > LEAST_LEFT * whole ? 1 / sqrtf(left) : 0;
        for (size_t i = 0; i < width; i++)
            vector[i] *= gain;
    }
}

VECTORISED void subspace_find(struct subspace subspace, const float *matrix, size_t rows,
                              size_t turn)
{
    size_t rank = subspace.rank, width = subspace.width, line = width * sizeof *matrix;
    float *guesses = subspace.basis + width, *next = guesses + rank * width;
    for (size_t i = 0; i < width; i++)
        subspace.basis[i] = 1 / sqrtf((float)width);
    for (size_t k = 0; k < rank; k++)
        memcpy(guesses + k * width, matrix + (k * rows / rank + turn) % rows * width, line);
    orthonormalise(subspace);
    memset(next, 0, rank * line);
    for (const float *row = matrix; row < matrix + rows * width; row += width)
        for (size_t k = 0; k < rank; k++)
            add_multiple(next + k * width, row, dot(row, guesses + k * width, width), width);
    memcpy(guesses, next, rank * line);
    orthonormalise(subspace);
}

VECTORISED void subspace_project(struct subspace subspace, const float *row, float *coordinates)
{
    for (size_t k = 0; k <= subspace.rank; k++)
        coordinates[k] = dot(row, subspace.basis + k * subspace.width, subspace.width);
}

VECTORISED void subspace_add(struct subspace subspace, const float *coordinates, float *row)
{
    for (size_t k = 0; k <= subspace.rank; k++)
        add_multiple(row, subspace.basis + k * subspace.width, coordinates[k], subspace.width);
}
