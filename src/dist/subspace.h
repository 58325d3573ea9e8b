/*
 * A few orthonormal directions in which the rows of a matrix vary most. Sums run in a fixed order,
 * so every processor finds the same. The caller owns every array.
 */
#ifndef DIST_SUBSPACE_H
#define DIST_SUBSPACE_H

#include <stddef.h>

struct subspace {
    float *basis; /* [1 + rank][width], with room for `rank` more; the first is that of the mean */
    size_t rank, width;
};

/*
 * By one power iteration, from some of the rows: `turn` says which. Where the matrix has too low a
 * rank, some directions are zeros.
 */
void subspace_find(struct subspace subspace, const float *matrix, size_t rows, size_t turn);
/* A row's 1 + rank coordinates in the basis; and the row plus the vector that has some. */
void subspace_project(struct subspace subspace, const float *row, float *coordinates);
void subspace_add(struct subspace subspace, const float *coordinates, float *row);

#endif
