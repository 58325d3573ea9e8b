#include "kernels/network/cpu/indirect.h"

#include "kernels/common/shared.h"
#include "kernels/common/simd.h"
#include "kernels/network/cpu/gemm.h"

#define UNROLLED _Pragma("GCC unroll 8")

enum { ROWS = ROWS_IN_REGISTERS, MOST_PANELS = 4 };

/* Whole blocks of rows against a few panels. */
struct sweep {
    struct indirect_product product;
    size_t lines[LOOKAHEADS]; /* to prefetch with each block */
};

typedef void microkernel(struct sweep *sweep);

SHARED void look_ahead(struct sweep *sweep)
{
    UNROLLED
    for (size_t i = 0; i < LOOKAHEADS; i++) {
        const float *line = sweep->product.ahead[i].values;
        for (size_t count = sweep->lines[i]; count > 0; count--, line += PANEL)
            __builtin_prefetch(line, 0, 2);
        sweep->product.ahead[i].values = line;
    }
}

/* clang-format off */
#define DEFINE_MICROKERNEL(name, target, width, panels)                                        \
    target static void name(struct sweep *restrict sweep)                                      \
    {                                                                                          \
        typedef float vector __attribute__((vector_size(4 * (width)), aligned(4), may_alias)); \
        enum { IN_PANEL = PANEL / (width), VECTORS = (panels) * IN_PANEL };                    \
        const struct indirect_product *of = &sweep->product;                                   \
        for (size_t row = 0; row < of->rows; row += ROWS) {                                    \
            const float *left[ROWS], *right = of->right.values;                                \
            vector sums[ROWS][VECTORS];                                                        \
            look_ahead(sweep);                                                                 \
            UNROLLED for (size_t r = 0; r < ROWS; r++) {                                       \
                left[r] = of->left + of->left_rows[row + r];                                   \
                UNROLLED for (size_t i = 0; i < VECTORS; i++)                                  \
                    sums[r][i] = (vector){0};                                                  \
                UNROLLED for (size_t i = 0; i < (panels); i++)                                 \
                    __builtin_prefetch(of->result + of->result_rows[row + r] + i * PANEL, 1);  \
            }                                                                                  \
            for (size_t term = 0; term < of->depth; term++, right += of->right.term_stride)    \
                UNROLLED for (size_t r = 0; r < ROWS; r++)                                     \
                    UNROLLED for (size_t i = 0; i < VECTORS; i++)                              \
                        sums[r][i] += left[r][of->terms[term]] *                               \
                            ((const vector *)(right + i / IN_PANEL * of->right.panel_stride))  \
                                [i % IN_PANEL];                                                \
            bool add = of->add;                                                                \
            UNROLLED for (size_t r = 0; r < ROWS; r++) {                                       \
                vector *result = (vector *)(of->result + of->result_rows[row + r]);            \
                UNROLLED for (size_t i = 0; add && i < VECTORS; i++)                           \
                    sums[r][i] += result[i];                                                   \
                UNROLLED for (size_t i = 0; i < VECTORS; i++)                                  \
                    result[i] = sums[r][i];                                                    \
            }                                                                                  \
        }                                                                                      \
    }
/* clang-format on */

DEFINE_MICROKERNEL(portable_1, , 4, 1)
#ifdef __x86_64__
DEFINE_MICROKERNEL(avx2_1, __attribute__((target("avx2,fma"))), 8, 1)
DEFINE_MICROKERNEL(avx512_1, __attribute__((target("avx512f"))), 16, 1)
DEFINE_MICROKERNEL(avx512_2, __attribute__((target("avx512f"))), 16, 2)
DEFINE_MICROKERNEL(avx512_3, __attribute__((target("avx512f"))), 16, 3)
DEFINE_MICROKERNEL(avx512_4, __attribute__((target("avx512f"))), 16, 4)
#endif

/* Each unit's kernels, by their number of panels. */
static const struct family {
    size_t most_panels;
    microkernel *kernels[MOST_PANELS];
} families[VECTOR_UNITS] = {
    {1, {portable_1}},
#ifdef __x86_64__
    {1, {avx2_1}},
    {4, {avx512_1, avx512_2, avx512_3, avx512_4}},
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

/*
 * A block that overhangs the result is made aside, and the part of it that counts is moved there.
 */
SHARED void multiply_edge(microkernel *kernel, struct sweep *sweep, size_t row, size_t rows)
{
    enum { WIDTH = MOST_PANELS * PANEL };
    static const uint32_t rows_aside[ROWS] = {0, WIDTH, 2 * WIDTH, 3 * WIDTH, 4 * WIDTH, 5 * WIDTH};
    _Alignas(64) float sums[ROWS][WIDTH];
    uint32_t left_rows[ROWS];
    struct indirect_product *aside = &sweep->product, whole = *aside;
    for (size_t r = 0; r < ROWS; r++)
        left_rows[r] = whole.left_rows[row + at_most(r, rows - 1)];
    aside->rows = ROWS;
    aside->left_rows = left_rows;
    aside->result = sums[0];
    aside->result_rows = rows_aside;
    aside->add = false;
    kernel(sweep);
    memcpy(whole.ahead, aside->ahead, sizeof whole.ahead);
    *aside = whole;
    for (size_t r = 0; r < rows; r++) {
        float *result = whole.result + whole.result_rows[row + r];
        for (size_t i = 0; i < whole.columns; i++)
            result[i] = whole.add ? result[i] + sums[r][i] : sums[r][i];
    }
}

/* A few panels at a time stay in the first cache, while all the rows pass. */
VECTORISED void indirect_multiply(enum vector_unit unit, const struct indirect_product *product)
{
    const struct family *family = &families[unit];
    size_t width = family->most_panels * PANEL, rows = product->rows;
    size_t blocks = (rows + ROWS - 1) / ROWS * ((product->columns + width - 1) / width);
    struct sweep sweep = {.product = *product};
    for (size_t i = 0; blocks && i < LOOKAHEADS; i++)
        sweep.lines[i] = (product->ahead[i].count / PANEL + blocks - 1) / blocks;
    struct indirect_product *part = &sweep.product;
    for (size_t column = 0; column < product->columns; column += width) {
        part->columns = at_most(product->columns - column, width);
        part->rows = part->columns % PANEL ? 0 : rows / ROWS * ROWS;
        part->right.values = product->right.values + column / PANEL * part->right.panel_stride;
        part->result = product->result + column;
        microkernel *kernel = family->kernels[(part->columns - 1) / PANEL];
        kernel(&sweep);
        for (size_t row = part->rows; row < rows; row += ROWS)
            multiply_edge(kernel, &sweep, row, at_most(rows - row, ROWS));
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
