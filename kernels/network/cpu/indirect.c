#include "kernels/network/cpu/indirect.h"

#include "kernels/common/shared.h"
#include "kernels/common/simd.h"
#include "kernels/network/cpu/gemm.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define UNROLLED _Pragma("GCC unroll 8")

enum { ROWS = ROWS_IN_REGISTERS, MOST_ROWS = 8, MOST_PANELS = 4 };

/* All the rows against a few whole panels. */
struct sweep {
    const struct indirect_product *product;
    const float *right;
    float *result;
    struct {
        const float *next;
        size_t lines; /* to prefetch with each block */
    } ahead[LOOKAHEADS];
};

typedef void microkernel(struct sweep *sweep);

SHARED void look_ahead(struct sweep *sweep)
{
    UNROLLED
    for (size_t i = 0; i < LOOKAHEADS; i++) {
        const float *line = sweep->ahead[i].next;
        for (size_t count = sweep->ahead[i].lines; count > 0; count--, line += PANEL)
            __builtin_prefetch(line, 0, 2);
        sweep->ahead[i].next = line;
    }
}

/* A last block that is short of rows repeats one, and does not store the repeats. */
/* clang-format off */
#define DEFINE_MICROKERNEL(name, target, multiply_add, width, height, panels)                  \
    target static void name(struct sweep *restrict sweep)                                      \
    {                                                                                          \
        typedef float vector __attribute__((vector_size(4 * (width)), aligned(4), may_alias)); \
        enum { IN_PANEL = PANEL / (width), VECTORS = (panels) * IN_PANEL };                    \
        const struct indirect_product *of = sweep->product;                                    \
        for (size_t row = 0; row < of->rows; row += (height)) {                                \
            const float *left[height], *right = sweep->right;                                  \
            size_t last = of->rows - 1 - row;                                                  \
            vector sums[height][VECTORS];                                                      \
            look_ahead(sweep);                                                                 \
            UNROLLED for (size_t r = 0; r < (height); r++) {                                   \
                size_t at = row + at_most(r, last);                                            \
                left[r] = of->left + of->left_rows[at];                                        \
                UNROLLED for (size_t i = 0; i < VECTORS; i++)                                  \
                    sums[r][i] = (vector){0};                                                  \
                UNROLLED for (size_t i = 0; i < (panels); i++)                                 \
                    __builtin_prefetch(sweep->result + of->result_rows[at] + i * PANEL, 1);    \
            }                                                                                  \
            for (size_t term = 0; term < of->depth; term++, right += of->right.term_stride)    \
                UNROLLED for (size_t r = 0; r < (height); r++)                                 \
                    UNROLLED for (size_t i = 0; i < VECTORS; i++)                              \
                        sums[r][i] = multiply_add(sums[r][i], left[r][of->terms[term]],        \
                            ((const vector *)(right + i / IN_PANEL * of->right.panel_stride))  \
                                [i % IN_PANEL]);                                               \
            bool add = of->add;                                                                \
            UNROLLED for (size_t r = 0; r < (height); r++) {                                   \
                if (r > last)                                                                  \
                    break;                                                                     \
                vector *result = (vector *)(sweep->result + of->result_rows[row + r]);         \
                UNROLLED for (size_t i = 0; add && i < VECTORS; i++)                           \
                    sums[r][i] += result[i];                                                   \
                UNROLLED for (size_t i = 0; i < VECTORS; i++)                                  \
                    result[i] = sums[r][i];                                                    \
            }                                                                                  \
        }                                                                                      \
    }
/* clang-format on */

#define IN_FP32(sum, left, right) ((sum) + (left) * (right))
#define IN_PAIRS(sum, left, right) \
    _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_ps(left), (__m512bh)(right))
#define WITH(features) __attribute__((target(features)))

DEFINE_MICROKERNEL(portable_1, , IN_FP32, 4, ROWS, 1)
#ifdef __x86_64__
DEFINE_MICROKERNEL(avx2_1, WITH("avx2,fma"), IN_FP32, 8, ROWS, 1)
DEFINE_MICROKERNEL(avx512_1, WITH("avx512f"), IN_FP32, 16, MOST_ROWS, 1)
DEFINE_MICROKERNEL(avx512_2, WITH("avx512f"), IN_FP32, 16, MOST_ROWS, 2)
DEFINE_MICROKERNEL(avx512_3, WITH("avx512f"), IN_FP32, 16, MOST_ROWS, 3)
DEFINE_MICROKERNEL(avx512_4, WITH("avx512f"), IN_FP32, 16, ROWS, 4)
DEFINE_MICROKERNEL(pairs_1, WITH("avx512bf16"), IN_PAIRS, 16, MOST_ROWS, 1)
DEFINE_MICROKERNEL(pairs_2, WITH("avx512bf16"), IN_PAIRS, 16, MOST_ROWS, 2)
DEFINE_MICROKERNEL(pairs_3, WITH("avx512bf16"), IN_PAIRS, 16, MOST_ROWS, 3)
DEFINE_MICROKERNEL(pairs_4, WITH("avx512bf16"), IN_PAIRS, 16, ROWS, 4)
#endif

/* Each unit's kernels, by their number of panels. */
static const struct family {
    size_t most_panels;
    struct kernel {
        microkernel *run;
        size_t rows;
    } kernels[MOST_PANELS];
} families[VECTOR_UNITS] = {
    {1, {{portable_1, ROWS}}},
#ifdef __x86_64__
    {1, {{avx2_1, ROWS}}},
    {4, {{avx512_1, MOST_ROWS}, {avx512_2, MOST_ROWS}, {avx512_3, MOST_ROWS}, {avx512_4, ROWS}}},
    {4, {{pairs_1, MOST_ROWS}, {pairs_2, MOST_ROWS}, {pairs_3, MOST_ROWS}, {pairs_4, ROWS}}},
#endif
};

enum vector_unit best_vector_unit(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") ? VECTORS_AVX512 : VECTORS_AVX2;
#endif
    return VECTORS_PORTABLE;
}

/* Where a panel overhangs the result, each block is made aside, and what counts is moved there. */
SHARED void multiply_edge(struct kernel kernel, struct sweep sweep, size_t columns)
{
    enum { WIDTH = MOST_PANELS * PANEL };
    static const uint32_t rows_aside[MOST_ROWS] = {0,         WIDTH,     2 * WIDTH, 3 * WIDTH,
                                                   4 * WIDTH, 5 * WIDTH, 6 * WIDTH, 7 * WIDTH};
    _Alignas(64) float sums[MOST_ROWS][WIDTH];
    const struct indirect_product *whole = sweep.product;
    struct indirect_product block = *whole;
    float *results = sweep.result;
    block.result_rows = rows_aside;
    block.add = false;
    sweep.product = &block;
    sweep.result = sums[0];
    for (size_t row = 0; row < whole->rows; row += block.rows) {
        block.rows = at_most(whole->rows - row, kernel.rows);
        block.left_rows = whole->left_rows + row;
        kernel.run(&sweep);
        for (size_t r = 0; r < block.rows; r++) {
            float *result = results + whole->result_rows[row + r];
            for (size_t i = 0; i < columns; i++)
                result[i] = whole->add ? result[i] + sums[r][i] : sums[r][i];
        }
    }
}

static struct kernel kernel_for(const struct family *family, size_t columns)
{
    return family->kernels[at_most((columns - 1) / PANEL, family->most_panels - 1)];
}

/* A few panels at a time stay in the first cache, while all the rows pass. */
VECTORISED void indirect_multiply(enum vector_unit unit, const struct indirect_product *product)
{
    const struct family *family = &families[unit];
    size_t width = family->most_panels * PANEL, rows = product->rows;
    size_t height = kernel_for(family, product->columns).rows;
    size_t blocks = (rows + height - 1) / height * ((product->columns + width - 1) / width);
    struct sweep sweep = {.product = product};
    for (size_t i = 0; blocks && i < LOOKAHEADS; i++) {
        size_t lines = product->ahead[i].count / PANEL;
        sweep.ahead[i].next = product->ahead[i].values;
        sweep.ahead[i].lines = lines ? (lines + blocks - 1) / blocks : 0;
    }
    for (size_t column = 0; column < product->columns; column += width) {
        size_t columns = at_most(product->columns - column, width);
        sweep.right = product->right.values + column / PANEL * product->right.panel_stride;
        sweep.result = product->result + column;
        if (columns % PANEL)
            multiply_edge(kernel_for(family, columns), sweep, columns);
        else
            kernel_for(family, columns).run(&sweep);
    }
}

VECTORISED void pack_panel(float *restrict panel, const float *restrict from, size_t depth,
                           size_t term_stride, size_t columns, size_t column_stride)
{
    if (columns >= PANEL && column_stride == 1) {
        for (size_t term = 0; term < depth; term++)
            memcpy(panel + term * PANEL, from + term * term_stride, PANEL * sizeof *panel);
        return;
    }
    /* A square at a time, so that each line of either side is met once. */
    for (size_t first = 0; first < depth; first += PANEL)
        for (size_t i = 0; i < PANEL; i++)
            for (size_t term = first; term < at_most(first + PANEL, depth); term++)
                panel[term * PANEL + i] =
                    i < columns ? from[term * term_stride + i * column_stride] : 0;
}
