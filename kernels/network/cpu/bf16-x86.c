/* The bf16 GEMMs for AVX-512 BF16 and for AMX. They pack alike. */
#include "kernels/network/cpu/blocks.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernels/common/simd.h"

#define WITH_AVX512 __attribute__((target("avx512f,avx512bw,avx512bf16")))
#define WITH_AMX __attribute__((target("amx-tile,amx-bf16")))
#define UNROLLED _Pragma("GCC unroll 32")

/* Four rounds of interleaving the first eight lines with the last eight transpose sixteen. */
WITH_AVX512 SHARED void transpose(__m512i lines[HALF_BLOCK])
{
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    UNROLLED
    for (int round = 0; round < 4; round++) {
        __m512i mixed[HALF_BLOCK];
        UNROLLED
        for (int i = 0; i < 8; i++) {
            mixed[2 * i] = _mm512_permutex2var_epi32(lines[i], low, lines[i + 8]);
            mixed[2 * i + 1] = _mm512_permutex2var_epi32(lines[i], high, lines[i + 8]);
        }
        UNROLLED
        for (int i = 0; i < HALF_BLOCK; i++)
            lines[i] = mixed[i];
    }
}

WITH_AVX512 SHARED void store_half(uint32_t (*to)[HALF_BLOCK], __m512i *lines, bool transposed)
{
    if (transposed)
        transpose(lines);
    UNROLLED
    for (int i = 0; i < HALF_BLOCK; i++)
        _mm512_store_si512(to[i], lines[i]);
}

WITH_AVX512 static void pack_one(const struct packing *packing)
{
    __m512i rows[PACKED_BLOCK], lines[HALF_BLOCK];
    uint32_t present = (uint32_t)((1ull << packing->columns) - 1);
    for (size_t r = 0; r < packing->rows; r++) {
        const float *row = packing->values + r * packing->stride;
        __m512 first = _mm512_maskz_loadu_ps((__mmask16)present, row);
        __m512 second = _mm512_maskz_loadu_ps((__mmask16)(present >> 16), row + HALF_BLOCK);
        rows[r] = (__m512i)_mm512_cvtne2ps_pbh(second, first);
    }
    for (size_t r = packing->rows; r < PACKED_BLOCK; r++)
        rows[r] = _mm512_setzero_si512();

    /* Along a row, neighbours are pairs already. */
    for (int half = 0; packing->plain && half < 2; half++) {
        UNROLLED
        for (int i = 0; i < HALF_BLOCK; i++)
            lines[i] = rows[half * HALF_BLOCK + i];
        store_half(packing->plain->pairs[half], lines, !packing->plain_on_left);
    }
    /* Across, a pair is word i of one row and word i of the next, which is word 32 + i here. */
    const __m512i column = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int half = 0; packing->transposed && half < 2; half++) {
        __m512i words = _mm512_add_epi32(column, _mm512_set1_epi32(half * HALF_BLOCK));
        words = _mm512_or_si512(_mm512_or_si512(words, _mm512_slli_epi32(words, 16)),
                                _mm512_set1_epi32(32 << 16));
        UNROLLED
        for (int i = 0; i < HALF_BLOCK; i++)
            lines[i] = _mm512_permutex2var_epi16(rows[2 * i], words, rows[2 * i + 1]);
        store_half(packing->transposed->pairs[half], lines, packing->transposed_on_left);
    }
}

static void pack(const struct matrix *matrix, struct tile tile)
{
    pack_by_blocks(matrix, tile, pack_one);
}

/* Eight rows by 32 columns at a time: sixteen sums in registers hide the instruction's latency. */
WITH_AVX512 static void multiply_in_vectors(struct panels panels, float *result, size_t stride,
                                            bool add)
{
    const struct block_of_pairs *left = panels.left, *right = panels.right;
    enum { ROWS = 8 };
    /* The next panel, which may have to come from memory. */
    const struct block_of_pairs *next = right + blocks_in(panels.depth);
    for (size_t top = 0; top < PACKED_BLOCK; top += ROWS, result += ROWS * stride) {
        const uint32_t(*coming)[HALF_BLOCK] =
            next->pairs[0] + top / ROWS % 2 * blocks_in(panels.depth) * HALF_BLOCK;
        __m512 sums[2 * ROWS];
        UNROLLED
        for (size_t i = 0; i < 2 * ROWS; i++)
            sums[i] = add ? _mm512_loadu_ps(result + i / 2 * stride + i % 2 * HALF_BLOCK)
                          : _mm512_setzero_ps();
        for (size_t block = 0; block < blocks_in(panels.depth); block++) {
            const uint32_t(*rows)[HALF_BLOCK] =
                left[block].pairs[top / HALF_BLOCK] + top % HALF_BLOCK;
            size_t pairs = (panels.depth - block * PACKED_BLOCK + 1) / 2;
            pairs = pairs < HALF_BLOCK ? pairs : HALF_BLOCK;
            for (size_t pair = 0; pair < pairs; pair++) {
                __m512bh first = (__m512bh)_mm512_load_si512(right[block].pairs[0][pair]);
                __m512bh second = (__m512bh)_mm512_load_si512(right[block].pairs[1][pair]);
                __builtin_prefetch(coming[block * HALF_BLOCK + pair], 0, TO_SECOND_CACHE);
                UNROLLED
                for (size_t r = 0; r < ROWS; r++) {
                    __m512bh factors = (__m512bh)_mm512_set1_epi32((int)rows[r][pair]);
                    sums[2 * r] = _mm512_dpbf16_ps(sums[2 * r], factors, first);
                    sums[2 * r + 1] = _mm512_dpbf16_ps(sums[2 * r + 1], factors, second);
                }
            }
        }
        UNROLLED
        for (size_t i = 0; i < 2 * ROWS; i++)
            _mm512_storeu_ps(result + i / 2 * stride + i % 2 * HALF_BLOCK, sums[i]);
    }
}

/* AMX outruns the hardware's own prefetching. Past a panel's end lies the next one. */
SHARED void fetch_ahead(const struct block_of_pairs *block)
{
    enum { BLOCKS_AHEAD = 6 };
    UNROLLED
    for (size_t at = 0; at < sizeof *block; at += sizeof block->pairs[0][0])
        __builtin_prefetch((const char *)(block + BLOCKS_AHEAD) + at, 0, TO_SECOND_CACHE);
}

/* Tiles 0 to 3 hold the sums, 4 and 5 the left block, and 6 and 7 the right. */
WITH_AMX SHARED void configure_tiles(void)
{
    static const struct {
        uint8_t palette, start_row, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } full_tiles = {1, 0, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    static _Thread_local bool configured;
    if (!configured)
        _tile_loadconfig(&full_tiles);
    configured = true;
}

WITH_AMX SHARED void load_sums(const float *result, size_t stride, bool add)
{
    const float *lower = result + HALF_BLOCK * stride;
    long bytes = (long)(stride * sizeof *result);
    if (add) {
        _tile_loadd(0, result, bytes);
        _tile_loadd(1, result + HALF_BLOCK, bytes);
        _tile_loadd(2, lower, bytes);
        _tile_loadd(3, lower + HALF_BLOCK, bytes);
    } else {
        _tile_zero(0);
        _tile_zero(1);
        _tile_zero(2);
        _tile_zero(3);
    }
}

WITH_AMX SHARED void store_sums(float *result, size_t stride)
{
    float *lower = result + HALF_BLOCK * stride;
    long bytes = (long)(stride * sizeof *result);
    _tile_stored(0, result, bytes);
    _tile_stored(1, result + HALF_BLOCK, bytes);
    _tile_stored(2, lower, bytes);
    _tile_stored(3, lower + HALF_BLOCK, bytes);
}

/* The first cache has room for one operand. The other streams past, so as not to evict it. */
#define LOAD_TILE(tile, lines, stays)                          \
    do {                                                       \
        if (stays)                                             \
            _tile_loadd(tile, lines, sizeof(lines)[0]);        \
        else                                                   \
            _tile_stream_loadd(tile, lines, sizeof(lines)[0]); \
    } while (0)

WITH_AMX SHARED void add_product(const struct block_of_pairs *left,
                                 const struct block_of_pairs *right, bool left_stays)
{
    LOAD_TILE(6, right->pairs[0], !left_stays);
    LOAD_TILE(4, left->pairs[0], left_stays);
    _tile_dpbf16ps(0, 4, 6);
    LOAD_TILE(7, right->pairs[1], !left_stays);
    _tile_dpbf16ps(1, 4, 7);
    LOAD_TILE(5, left->pairs[1], left_stays);
    _tile_dpbf16ps(2, 5, 6);
    _tile_dpbf16ps(3, 5, 7);
}

WITH_AMX static void multiply_in_tiles(struct panels panels, float *result, size_t stride, bool add)
{
    load_sums(result, stride, add);
    for (size_t block = 0; block < blocks_in(panels.depth); block++) {
        if (panels.left_is_cold)
            fetch_ahead(panels.left + block);
        if (panels.right_is_cold)
            fetch_ahead(panels.right + block);
        add_product(panels.left + block, panels.right + block, false);
    }
    store_sums(result, stride);
}

WITH_AMX static void sum_in_tiles(const struct block_sum *sum)
{
    enum { LINES_A_BLOCK = 4 };
    size_t fetched = sum->next_result ? 0 : BLOCK_VALUES;
    configure_tiles();
    load_sums(sum->result, sum->stride, sum->add);
    for (const struct block_term *term = sum->terms; term < sum->terms + sum->count; term++) {
        for (size_t block = 0; block < sum->length; block++) {
            add_product(from_row(sum->left, term->left_row) + block,
                        sum->right + term->right_block + block, sum->left_stays);
            for (size_t i = 0; i < LINES_A_BLOCK && fetched < BLOCK_VALUES; i++, fetched += LANES)
                __builtin_prefetch(sum->next_result + fetched, 0, TO_SECOND_CACHE);
        }
    }
    store_sums(sum->result, sum->stride);
}

static void multiply_with_avx512(const struct product *product)
{
    if (__builtin_cpu_supports("avx512vbmi2") && is_worth_skipping(product))
        multiply_skipping(product);
    else
        multiply_by_blocks(product, multiply_in_vectors);
}

WITH_AMX static void multiply_with_amx(const struct product *product)
{
    configure_tiles();
    multiply_by_blocks(product, multiply_in_tiles);
}

const struct gemm *avx512_gemm(void)
{
    static const struct gemm gemm = {2, 2, 256, 256, pack, multiply_with_avx512, NULL};
    bool able = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512bf16");
    return able ? &gemm : NULL;
}

const struct gemm *amx_gemm(void)
{
    /* Linux lends the tile registers only to a process that asks: see arch_prctl(2). */
    enum { AMX_BF16_AND_TILES = 1 << 22 | 1 << 24, ASK_PERMISSION = 0x1023, TILE_DATA = 18 };
    static const struct block_unit unit = {pack_one, sum_in_tiles};
    static const struct gemm gemm = {2, 2, 128, 256, pack, multiply_with_amx, &unit};
    unsigned unused, features;
    bool able = avx512_gemm() && __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) &&
                (features & AMX_BF16_AND_TILES) == AMX_BF16_AND_TILES &&
                syscall(SYS_arch_prctl, ASK_PERMISSION, TILE_DATA) == 0;
    return able ? &gemm : NULL;
}

#else

const struct gemm *avx512_gemm(void)
{
    return NULL;
}

const struct gemm *amx_gemm(void)
{
    return NULL;
}

#endif
