/*
 * The layout that the bf16 GEMMs share, and the walks over it.
 *
 * A packed matrix is panels of 32 rows or columns, each a series of blocks along the sum. A block
 * holds 32 terms for each of the 32, as 32-bit pairs of consecutive terms, which is what both
 * VDPBF16PS and AMX multiply. It is two of AMX's tiles:
 *
 *     on the left of a product    pairs[half][row of 16][pair of 16]
 *     on the right                pairs[half][pair of 16][column of 16]
 */
#ifndef NETWORK_CPU_BLOCKS_H
#define NETWORK_CPU_BLOCKS_H

#include "kernels/common/shared.h"
#include "kernels/network/cpu/gemm.h"

enum { HALF_BLOCK = PACKED_BLOCK / 2, BLOCK_VALUES = PACKED_BLOCK * PACKED_BLOCK };

struct block_of_pairs {
    _Alignas(64) uint32_t pairs[2][HALF_BLOCK][HALF_BLOCK];
};

/* Where one block of a matrix is, and where its copies go. Either copy may be NULL. */
struct packing {
    const float *values;
    size_t stride, rows, columns;
    struct block_of_pairs *plain, *transposed;
    bool plain_on_left, transposed_on_left;
};

typedef void pack_block(const struct packing *packing);

/* A whole block of the result, from a panel of each operand. */
struct panels {
    const struct block_of_pairs *left, *right;
    size_t depth;
    bool left_is_cold,
        right_is_cold; /* met for the first time, so likely in another core's cache */
};

typedef void multiply_panels(struct panels panels, float *result, size_t stride, bool add);

/* On the left, blocks that lie end to end are one series of rows, so one may begin at any row. */
static inline struct block_of_pairs *from_row(const struct block_of_pairs *blocks, size_t row)
{
    return (void *)((char *)blocks + row * sizeof blocks->pairs[0][0]);
}

/* Where the two factors of a term begin, from the operands' starts. */
struct block_term {
    uint32_t left_row, right_block;
};

/* A whole block of a result, as a sum of terms that are each `length` blocks long. */
struct block_sum {
    const struct block_of_pairs *left, *right;
    const struct block_term *terms;
    size_t count, length;
    float *result;
    size_t stride;
    bool add;
    bool left_stays;          /* the next sum reads the left operand again; otherwise the right */
    const float *next_result; /* a block in one piece, to be fetched meanwhile; or NULL */
};

/* What a blocked convolution asks of a GEMM. */
struct block_unit {
    pack_block *pack;
    void (*sum)(const struct block_sum *sum);
};

void pack_by_blocks(const struct matrix *matrix, struct tile tile, pack_block *pack);
void multiply_by_blocks(const struct product *product, multiply_panels *multiply);

static inline size_t blocks_in(size_t length)
{
    return (length + PACKED_BLOCK - 1) / PACKED_BLOCK;
}

/* In blocks. */
static inline size_t panel_length(const struct matrix *matrix, bool plain)
{
    return blocks_in(plain ? matrix->columns : matrix->rows);
}

static inline struct block_of_pairs *panel_of(const struct matrix *matrix, bool plain, size_t first)
{
    struct block_of_pairs *blocks = plain ? matrix->plain : matrix->transposed;
    return blocks + first / PACKED_BLOCK * panel_length(matrix, plain);
}

/* For AVX-512 BF16 with VBMI2. Only a product that passes the first may be given to the second. */
bool is_worth_skipping(const struct product *product);
void multiply_skipping(const struct product *product);

/* Each is NULL where the processor or the system lacks it. */
const struct gemm *avx512_gemm(void);
const struct gemm *amx_gemm(void);

#endif
