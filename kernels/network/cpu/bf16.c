/*
 * The bf16 GEMM in plain C. It is slower than fp32, and is here so that --precision bf16
 * works on every machine, and as the reference for the others.
 */
#include "kernels/common/simd.h"
#include "kernels/network/cpu/blocks.h"

/* To nearest, ties to even. A NaN stays one, as arithmetic makes only NaNs with no low bits. */
static uint32_t bf16_of(const struct packing *packing, size_t row, size_t column)
{
    if (row >= packing->rows || column >= packing->columns)
        return 0;
    uint32_t bits = bits_of_float(packing->values[row * packing->stride + column]);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static void put_pair(struct block_of_pairs *block, bool on_left, size_t line, size_t pair,
                     uint32_t first, uint32_t second)
{
    size_t half = line / HALF_BLOCK, within = line % HALF_BLOCK;
    block->pairs[half][on_left ? within : pair][on_left ? pair : within] = first | second << 16;
}

static void pack_one(const struct packing *packing)
{
    for (size_t line = 0; line < PACKED_BLOCK; line++) {
        for (size_t pair = 0; pair < HALF_BLOCK; pair++) {
            if (packing->plain)
                put_pair(packing->plain, packing->plain_on_left, line, pair,
                         bf16_of(packing, line, 2 * pair), bf16_of(packing, line, 2 * pair + 1));
            if (packing->transposed)
                put_pair(packing->transposed, packing->transposed_on_left, line, pair,
                         bf16_of(packing, 2 * pair, line), bf16_of(packing, 2 * pair + 1, line));
        }
    }
}

SHARED float pair_product(uint32_t a, uint32_t b)
{
    return float_of_bits(a << 16) * float_of_bits(b << 16) +
           float_of_bits(a & 0xffff0000) * float_of_bits(b & 0xffff0000);
}

VECTORISED static void multiply_one(struct panels panels, float *result, size_t stride, bool add)
{
    const struct block_of_pairs *left = panels.left, *right = panels.right;
    for (size_t row = 0; row < PACKED_BLOCK; row++, result += stride) {
        float sums[2][HALF_BLOCK] = {0};
        if (add)
            memcpy(sums, result, sizeof sums);
        for (size_t term = 0; term < panels.depth; term += 2) {
            size_t block = term / PACKED_BLOCK, pair = term % PACKED_BLOCK / 2;
            uint32_t factors = left[block].pairs[row / HALF_BLOCK][row % HALF_BLOCK][pair];
            for (size_t half = 0; half < 2; half++)
#pragma GCC unroll 1
                for (size_t i = 0; i < HALF_BLOCK; i++)
                    sums[half][i] += pair_product(factors, right[block].pairs[half][pair][i]);
        }
        memcpy(result, sums, sizeof sums);
    }
}

static void sum_blocks(const struct block_sum *sum)
{
    for (size_t row = 0; !sum->add && row < PACKED_BLOCK; row++)
        memset(sum->result + row * sum->stride, 0, PACKED_BLOCK * sizeof *sum->result);
    for (const struct block_term *term = sum->terms; term < sum->terms + sum->count; term++)
        multiply_one((struct panels){from_row(sum->left, term->left_row),
                                     sum->right + term->right_block,
                                     .depth = sum->length * PACKED_BLOCK},
                     sum->result, sum->stride, true);
}

static void pack(const struct matrix *matrix, struct tile tile)
{
    pack_by_blocks(matrix, tile, pack_one);
}

static void multiply(const struct product *product)
{
    multiply_by_blocks(product, multiply_one);
}

const struct gemm *bf16_gemm(enum bf16_kind kind)
{
    static const struct block_unit unit = {pack_one, sum_blocks};
    static const struct gemm portable = {2, 2, 128, 256, pack, multiply, &unit};
    return kind == BF16_AMX ? amx_gemm() : kind == BF16_AVX512 ? avx512_gemm() : &portable;
}
