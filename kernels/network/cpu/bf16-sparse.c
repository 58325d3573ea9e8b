/*
 * Products in AVX-512 BF16 that pass over the pairs of zeros in their left operand.
 *
 * As in sparse.c, one row of sums stays in registers, and each pair that matters takes its row of
 * the right operand from a stretch of blocks in the first cache. Terms are added in the dense
 * kernel's order, so either may make any tile, and the result is the same.
 */
#include "kernels/network/cpu/blocks.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WITH_AVX512 __attribute__((target("avx512f,avx512bw,avx512bf16,bmi,popcnt")))
#define UNROLLED _Pragma("GCC unroll 8")

/* A stretch is two blocks of up to four panels: 16 KB. */
enum { STRETCH = 2, MOST_PANELS = 4, SAMPLED_BLOCKS = 4 };

static const uint32_t *row_of(const struct block_of_pairs *left, size_t row)
{
    return left->pairs[row / HALF_BLOCK % 2][row % HALF_BLOCK];
}

WITH_AVX512 SHARED uint64_t mask_of(const uint32_t pairs[HALF_BLOCK])
{
    return _mm512_test_epi32_mask(_mm512_load_si512(pairs), _mm512_set1_epi32(0x7fff7fff));
}

/* One pass of a tile's rows over a stretch. */
struct sweep {
    const struct block_of_pairs *left, *right;
    size_t left_length, right_length; /* of a panel */
    size_t blocks, rows;
    float *result;
    size_t stride;
    uint32_t last_columns; /* a bit for each that the last panel has */
    bool add;
};

WITH_AVX512 SHARED void sweep_panels(struct sweep sweep, size_t panels)
{
    __mmask16 present[2 * MOST_PANELS];
    UNROLLED
    for (size_t i = 0; i < 2 * panels; i++)
        present[i] = i / 2 + 1 < panels ? UINT16_MAX : sweep.last_columns >> i % 2 * HALF_BLOCK;

    for (size_t row = 0; row < sweep.rows; row++, sweep.result += sweep.stride) {
        const struct block_of_pairs *left = sweep.left + row / PACKED_BLOCK * sweep.left_length;
        /* A pair's bit is the number of its line on the right, where a block has 32 of them. */
        uint64_t mask = mask_of(row_of(left, row));
        if (sweep.blocks > 1)
            mask |= mask_of(row_of(left + 1, row)) << PACKED_BLOCK;

        __m512 sums[2 * MOST_PANELS];
        UNROLLED
        for (size_t i = 0; i < 2 * panels; i++)
            sums[i] =
                _mm512_maskz_loadu_ps(sweep.add ? present[i] : 0, sweep.result + i * HALF_BLOCK);
        for (; mask; mask &= mask - 1) {
            size_t line = _tzcnt_u64(mask);
            uint32_t pair = row_of(left + line / PACKED_BLOCK, row)[line % PACKED_BLOCK];
            __m512bh factors = (__m512bh)_mm512_set1_epi32((int)pair);
            UNROLLED
            for (size_t i = 0; i < 2 * panels; i++) {
                const __m512bh *lines = (const void *)(sweep.right + i / 2 * sweep.right_length);
                sums[i] = _mm512_dpbf16_ps(sums[i], factors, lines[line + i % 2 * HALF_BLOCK]);
            }
        }
        UNROLLED
        for (size_t i = 0; i < 2 * panels; i++)
            _mm512_mask_storeu_ps(sweep.result + i * HALF_BLOCK, present[i], sums[i]);
    }
}

WITH_AVX512 static void run_sweep(const struct sweep *sweep, size_t panels)
{
    if (panels == 2)
        sweep_panels(*sweep, 2);
    else if (panels == 3)
        sweep_panels(*sweep, 3);
    else
        sweep_panels(*sweep, MOST_PANELS);
}

WITH_AVX512 bool is_worth_skipping(const struct product *product)
{
    /* Of pairs that matter. The fewer the sums in a row, the longer each waits for the last. */
    static const size_t most_percent[MOST_PANELS + 1] = {[2] = 25, 40, 55};
    const struct block_of_pairs *left =
        panel_of(product->left, left_is_plain(product), product->tile.row);
    size_t panels = at_most(blocks_in(product->tile.columns), MOST_PANELS);
    size_t blocks = at_most(blocks_in(product->depth), SAMPLED_BLOCKS), count = 0;
    for (size_t block = 0; panels > 1 && block < blocks; block++)
        for (size_t row = 0; row < PACKED_BLOCK; row++)
            count += __builtin_popcountll(mask_of(row_of(left + block, row)));
    return 100 * count < most_percent[panels] * blocks * PACKED_BLOCK * HALF_BLOCK;
}

void multiply_skipping(const struct product *product)
{
    struct tile tile = product->tile;
    bool left_plain = left_is_plain(product), right_plain = right_is_plain(product);
    size_t blocks = blocks_in(product->depth), panels = blocks_in(tile.columns);
    struct sweep sweep = {.left_length = panel_length(product->left, left_plain),
                          .right_length = panel_length(product->right, right_plain),
                          .rows = tile.rows,
                          .stride = product->stride};
    /* Even groups, so that none is left with a single panel. */
    for (size_t groups = (panels + MOST_PANELS - 1) / MOST_PANELS, group = 0; group < groups;
         group++) {
        size_t first = group * panels / groups * PACKED_BLOCK,
               end = (group + 1) * panels / groups * PACKED_BLOCK;
        sweep.last_columns = UINT32_MAX >> (end - at_most(end, tile.columns));
        sweep.result = product->result + first;
        for (size_t block = 0; block < blocks; block += STRETCH) {
            sweep.left = panel_of(product->left, left_plain, tile.row) + block;
            sweep.right = panel_of(product->right, right_plain, tile.column + first) + block;
            sweep.blocks = at_most(blocks - block, STRETCH);
            sweep.add = product->add || block > 0;
            run_sweep(&sweep, (end - first) / PACKED_BLOCK);
        }
    }
}

#endif
