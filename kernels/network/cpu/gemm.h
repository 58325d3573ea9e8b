/*
 * Matrix products, a tile at a time, behind one interface for OpenBLAS and our own kernels.
 *
 * A layer has three matrices and three products, and each matrix is in two of them: summed along
 * its rows in one, and across them in the other.
 *
 *     outputs           = inputs    x weights'
 *     input gradient    = gradient  x weights
 *     weight gradient   = gradient' x inputs
 *
 * A GEMM may want a copy in its own layout for each use. Whoever writes a tile of a matrix
 * packs it at once, while it is in cache, and then every thread reads those copies.
 * The caller owns every array.
 */
#ifndef NETWORK_CPU_GEMM_H
#define NETWORK_CPU_GEMM_H

#include <stdbool.h>
#include <stddef.h>

/* Tiles that are packed or multiplied begin at multiples of this, both ways. */
enum { PACKED_BLOCK = 32 };

enum role { ROLE_INPUTS, ROLE_WEIGHTS, ROLE_GRADIENT };

struct matrix {
    enum role role;
    size_t rows, columns; /* a short batch leaves the last rows unused */
    float *values;
    void *plain, *transposed; /* in whole blocks; NULL where the copy is not needed */
    const struct gemm *plain_for, *transposed_for;
};

static inline size_t at_most(size_t value, size_t most)
{
    return value < most ? value : most;
}

static inline size_t whole_blocks(size_t length)
{
    return (length + PACKED_BLOCK - 1) / PACKED_BLOCK * PACKED_BLOCK;
}

static inline bool is_on_left(enum role role, bool plain)
{
    return role == ROLE_GRADIENT || (role == ROLE_INPUTS && plain);
}

struct tile {
    size_t row, rows, column, columns;
};

struct product {
    const struct matrix *left, *right;
    size_t depth; /* the length of each sum */
    struct tile tile;
    float *result; /* the tile's first value */
    size_t stride;
    bool add; /* to what is there */
};

static inline bool left_is_plain(const struct product *product)
{
    return product->right->role == ROLE_WEIGHTS;
}

static inline bool right_is_plain(const struct product *product)
{
    return product->left->role == ROLE_INPUTS;
}

struct gemm {
    size_t left_size, right_size; /* of a copy for that side, in bytes a value; 0 for no copy */
    /* The largest tile worth making at once: the rest of the work follows while it is in cache. */
    size_t patch_rows, patch_columns;
    /* Fills the rest of the tile's last blocks with zeros. */
    void (*pack)(const struct matrix *matrix, struct tile tile);
    void (*multiply)(const struct product *product);
    const struct block_unit *unit; /* for convolutions, where it has one: see blocks.h */
};

/* From slowest to fastest. */
enum bf16_kind { BF16_PORTABLE, BF16_AVX512, BF16_AMX, BF16_KINDS };

/* Each is NULL where this processor cannot run it. */
const struct gemm *bf16_gemm(enum bf16_kind kind);
/* In fp32, and the faster the more of the left operand is zero. */
const struct gemm *sparse_gemm(void);

#endif
