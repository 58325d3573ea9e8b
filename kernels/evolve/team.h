/*
 * What lets one function of a vector serve both C and OpenCL C.
 *
 * A team evaluates one point. On the CPU it is one thread, whose loops vectorise. On a device it is
 * TEAM_SIZE work-items, the lanes, with its vectors in local memory. A lane owns the elements that
 * foreach gives it, and must wait before it reads another's. Whatever is named team_ here may hold
 * a barrier, so a whole work-group must call it alike. Sums run in one order on every device.
 */
#ifndef EVOLVE_TEAM_H
#define EVOLVE_TEAM_H

#include "kernels/common/shared.h"

/* Vectors, and the columns of matrices, are padded to whole blocks: 128 bytes, a GPU's line. */
enum { TEAM_BLOCK = 16 };
#define TEAM_PADDED(count) (((count) + TEAM_BLOCK - 1) / TEAM_BLOCK * TEAM_BLOCK)

#ifdef IN_OPENCL

#define GLOBAL __global
#define LOCAL __local
#define CONSTANT __constant
#define UNROLLED _Pragma("unroll")
#define foreach(i, count) for (int i = get_local_id(0) % TEAM_SIZE; i < (count); i += TEAM_SIZE)

SHARED void team_wait(void)
{
    barrier(CLK_LOCAL_MEM_FENCE);
}

/*
 * A lane takes a row, so a team reads a column as one run of memory, which stays in the first-level
 * cache. Constant memory would serve those different addresses one by one, and a copy in local
 * memory would cost a work-group about as many loads as its few teams make.
 */
SHARED void team_multiply(LOCAL double *result, GLOBAL const double *columns,
                          LOCAL const double *vector, int count)
{
    team_wait();
    foreach (row, count) {
        double sum = 0;
        for (int column = 0; column < count; column++)
            sum += columns[column * TEAM_PADDED(count) + row] * vector[column];
        result[row] = sum;
    }
    team_wait();
}

#else

#define GLOBAL
#define LOCAL
#define CONSTANT static const
#define UNROLLED
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name */
#define foreach(i, count) for (int i = 0; i < (count); i++)

SHARED void team_wait(void)
{
}

/* A block of rows at a time, in registers. Given plain loops, GCC vectorises the wrong one. */
SHARED void team_multiply(double *restrict result, const double *restrict columns,
                          const double *restrict vector, int count)
{
    typedef double quad __attribute__((vector_size(4 * sizeof(double)), aligned(8), may_alias));
    for (int first = 0; first < count; first += TEAM_BLOCK) {
        quad sums[TEAM_BLOCK / 4] = {{0}};
        const double *block = columns + first;
        for (int column = 0; column < count; column++, block += TEAM_PADDED(count))
            for (int i = 0; i < TEAM_BLOCK / 4; i++)
                sums[i] += ((const quad *)block)[i] * vector[column];
        for (int i = 0; i < TEAM_BLOCK / 4; i++)
            ((quad *)(result + first))[i] = sums[i];
    }
}

#endif

/*
 * Every lane adds up all the terms. Those reads are broadcasts, and no tree of barriers is needed.
 */
SHARED double team_sum(LOCAL const double *terms, int count)
{
    double sum = 0;
    team_wait();
    for (int i = 0; i < count; i++)
        sum += terms[i];
    team_wait();
    return sum;
}

SHARED double team_product(LOCAL const double *factors, int count)
{
    double product = 1;
    team_wait();
    for (int i = 0; i < count; i++)
        product *= factors[i];
    team_wait();
    return product;
}

#endif
