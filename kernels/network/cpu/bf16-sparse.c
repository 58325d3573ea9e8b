/*
 * Products in AVX-512 BF16 that pass over the zeros of their left operand.
 *
 * As in sparse.c, one row of sums stays in registers, and each term that matters takes its line of
 * the right operand from a stretch in the first cache. But VDPBF16PS takes two terms at once, and
 * both of a packed pair are seldom zero. So the stretch has the pairs taken apart, and any two
 * lines are interleaved on their way in, by pipes that the multiplications leave idle.
 *
 * Terms are added in the dense kernel's order, the upper of each pair first, so either may make any
 * tile, and the result is the same.
 */
#include "kernels/network/cpu/blocks.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "kernels/common/simd.h"

#define WITH_AVX512 __attribute__((target("avx512f,avx512bw,avx512bf16,avx512vbmi2,popcnt")))
#define UNROLLED _Pragma("GCC unroll 8")

/* A stretch is two blocks of up to four panels: 16 KB. */
enum { STRETCH = 2, TERMS = STRETCH * PACKED_BLOCK, MOST_PANELS = 4, MOST_ROWS = 256 };
enum { SAMPLED_BLOCKS = 4 };

/* A row's terms that matter, in new pairs. An odd one out is paired with the line of zeros. */
struct list {
    _Alignas(64) uint8_t terms[TERMS / 2][2];
    uint32_t factors[TERMS / 2];
};

/* One pass of a tile's rows over a stretch. */
struct sweep {
    __m512i lines[TERMS + 1][MOST_PANELS]; /* the last stays zero */
    struct list lists[MOST_ROWS];
    uint8_t pair_counts[MOST_ROWS];
    const struct block_of_pairs *next; /* the right operand's, a stretch further on */
    size_t next_length;                /* of its panels */
    size_t blocks, rows;
    float *result;
    size_t stride;
    uint32_t last_columns; /* a bit for each that the last panel has */
    bool add;
};

static const __m512i *row_of(const struct block_of_pairs *left, size_t row)
{
    return (const __m512i *)left + row % PACKED_BLOCK;
}

/* A bit for each term that is not zero, in the order of adding. */
WITH_AVX512 SHARED __mmask32 mask_of(__m512i pairs)
{
    return _mm512_test_epi16_mask(_mm512_rol_epi32(pairs, 16), _mm512_set1_epi16(0x7fff));
}

/*
 * For all rows before any is multiplied. A count that had to wait behind the multiplications of the
 * row before would leave the processor idle after each mispredicted end of a list.
 */
WITH_AVX512 static void list_terms(struct sweep *restrict sweep, const struct block_of_pairs *left,
                                   size_t length)
{
    _Alignas(64) uint8_t numbers[TERMS];
    for (size_t term = 0; term < TERMS; term++)
        numbers[term] = (uint8_t)(term ^ 1);
    const __m512i order = _mm512_load_si512(numbers);
    for (size_t row = 0, rows = sweep->rows; row < rows; row++) {
        const struct block_of_pairs *block = left + row / PACKED_BLOCK * length;
        for (size_t i = 0; i < STRETCH; i++)
            __builtin_prefetch(row_of(block + STRETCH + i, row), 0, TO_SECOND_CACHE);
        __m512i first = *row_of(block, row);
        __m512i second = sweep->blocks > 1 ? *row_of(block + 1, row) : _mm512_setzero_si512();
        __mmask64 mask = _mm512_kunpackd(mask_of(second), mask_of(first));
        __m512i terms = _mm512_mask_compress_epi8(_mm512_set1_epi8(TERMS), mask, order);
        terms = _mm512_shldi_epi16(terms, terms, 8); /* the earlier of two is the upper */

        struct list *list = &sweep->lists[row];
        _mm512_store_si512(list->terms, terms);
        __m256i halves[] = {_mm512_castsi512_si256(terms), _mm512_extracti64x4_epi64(terms, 1)};
        for (size_t i = 0; i < 2; i++)
            _mm512_store_si512(
                list->factors + i * HALF_BLOCK,
                _mm512_permutex2var_epi16(first, _mm512_cvtepu8_epi16(halves[i]), second));
        sweep->pair_counts[row] = (uint8_t)((__builtin_popcountll(mask) + 1) / 2);
    }
}

/* Packing two halves of a panel is just what the unpacking in sweep_panels undoes. */
WITH_AVX512 static void fill_lines(struct sweep *restrict sweep, const struct block_of_pairs *right,
                                   size_t length, size_t panels)
{
    const __m512i lower = _mm512_set1_epi32(UINT16_MAX);
    for (size_t panel = 0; panel < panels; panel++) {
        for (size_t pair = 0; pair < sweep->blocks * HALF_BLOCK; pair++) {
            const struct block_of_pairs *block = right + panel * length + pair / HALF_BLOCK;
            __m512i a = _mm512_load_si512(block->pairs[0][pair % HALF_BLOCK]);
            __m512i b = _mm512_load_si512(block->pairs[1][pair % HALF_BLOCK]);
            sweep->lines[2 * pair][panel] = _mm512_packus_epi32(a & lower, b & lower);
            sweep->lines[2 * pair + 1][panel] =
                _mm512_packus_epi32(_mm512_srli_epi32(a, 16), _mm512_srli_epi32(b, 16));
        }
    }
    sweep->next = right + STRETCH;
    sweep->next_length = length;
}

WITH_AVX512 SHARED void sweep_panels(const struct sweep *restrict sweep, size_t panels)
{
    __mmask16 present[2 * MOST_PANELS];
    UNROLLED
    for (size_t i = 0; i < 2 * panels; i++)
        present[i] = i / 2 + 1 < panels ? UINT16_MAX : sweep->last_columns >> i % 2 * HALF_BLOCK;

    float *result = sweep->result;
    for (size_t row = 0, fetched = 0; row < sweep->rows; row++, result += sweep->stride) {
        /* The rows share out the fetching of the next stretch. */
        for (; fetched * sweep->rows < (row + 1) * TERMS; fetched++)
            for (size_t i = 0; i < panels; i++)
                __builtin_prefetch((const __m512i *)(sweep->next + i * sweep->next_length) +
                                       fetched,
                                   0, TO_SECOND_CACHE);
        __m512 sums[2 * MOST_PANELS] = {0};
        if (sweep->add) {
            UNROLLED
            for (size_t i = 0; i < 2 * panels; i++)
                sums[i] = _mm512_maskz_loadu_ps(present[i], result + i * HALF_BLOCK);
        }
        const struct list *list = &sweep->lists[row];
        for (size_t pair = 0; pair < sweep->pair_counts[row]; pair++) {
            __m512bh factors = (__m512bh)_mm512_set1_epi32((int)list->factors[pair]);
            const __m512i *lower = sweep->lines[list->terms[pair][0]];
            const __m512i *upper = sweep->lines[list->terms[pair][1]];
            UNROLLED
            for (size_t i = 0; i < panels; i++) {
                __m512i a = lower[i], b = upper[i];
                __asm__("" : "+v"(a), "+v"(b)); /* or each would be loaded twice */
                sums[2 * i] =
                    _mm512_dpbf16_ps(sums[2 * i], factors, (__m512bh)_mm512_unpacklo_epi16(a, b));
                sums[2 * i + 1] = _mm512_dpbf16_ps(sums[2 * i + 1], factors,
                                                   (__m512bh)_mm512_unpackhi_epi16(a, b));
            }
        }
        UNROLLED
        for (size_t i = 0; i < 2 * panels; i++)
            _mm512_mask_storeu_ps(result + i * HALF_BLOCK, present[i], sums[i]);
    }
}

WITH_AVX512 static void run_sweep(const struct sweep *sweep, size_t panels)
{
    if (panels == 2)
        sweep_panels(sweep, 2);
    else if (panels == 3)
        sweep_panels(sweep, 3);
    else
        sweep_panels(sweep, MOST_PANELS);
}

/* Rows past a short batch count as zeros, since the dense kernel would multiply them. */
WITH_AVX512 bool is_worth_skipping(const struct product *product)
{
    /* Of terms that matter. The fewer the sums in a row, the longer each waits for the last. */
    static const size_t most_percent[MOST_PANELS + 1] = {[2] = 40, 50, 56};
    size_t panels = at_most(blocks_in(product->tile.columns), MOST_PANELS);
    size_t blocks = at_most(product->depth / PACKED_BLOCK, SAMPLED_BLOCKS), count = 0;
    const struct block_of_pairs *left =
        panel_of(product->left, left_is_plain(product), product->tile.row);
    for (size_t block = 0; panels > 1 && block < blocks; block++)
        for (size_t row = 0; row < PACKED_BLOCK; row++)
            count += __builtin_popcount(mask_of(*row_of(left + block, row)));
    /* Never, then, for a single panel or for less than a block of terms. */
    return 100 * count < most_percent[panels] * blocks * PACKED_BLOCK * PACKED_BLOCK;
}

/* The lists serve all of the tile's columns, in even groups: none is left with a single panel. */
static void sweep_columns(struct sweep *sweep, const struct product *product, size_t row,
                          size_t block)
{
    struct tile tile = product->tile;
    bool plain = right_is_plain(product);
    size_t panels = blocks_in(tile.columns), groups = (panels + MOST_PANELS - 1) / MOST_PANELS;
    for (size_t group = 0; group < groups; group++) {
        size_t first = group * panels / groups * PACKED_BLOCK,
               end = (group + 1) * panels / groups * PACKED_BLOCK,
               count = (end - first) / PACKED_BLOCK;
        sweep->last_columns = UINT32_MAX >> (end - at_most(end, tile.columns));
        sweep->result = product->result + row * product->stride + first;
        fill_lines(sweep, panel_of(product->right, plain, tile.column + first) + block,
                   panel_length(product->right, plain), count);
        run_sweep(sweep, count);
    }
}

void multiply_skipping(const struct product *product)
{
    static _Thread_local struct sweep sweep;
    struct tile tile = product->tile;
    bool plain = left_is_plain(product);
    size_t blocks = blocks_in(product->depth);
    sweep.stride = product->stride;
    for (size_t row = 0; row < tile.rows; row += MOST_ROWS) {
        sweep.rows = at_most(tile.rows - row, MOST_ROWS);
        for (size_t block = 0; block < blocks; block += STRETCH) {
            sweep.blocks = at_most(blocks - block, STRETCH);
            sweep.add = product->add || block > 0;
            list_terms(&sweep, panel_of(product->left, plain, tile.row + row) + block,
                       panel_length(product->left, plain));
            sweep_columns(&sweep, product, row, block);
        }
    }
}

#endif
