/*
 * An fp32 GEMM that passes over the zeros of its left operand. After a ReLU most values are
 * zero, and so are their gradients; pooling leaves a quarter of the rest.
 *
 * A dense kernel keeps a block of sums in registers, and needs every term. This one keeps a single
 * row of sums, and takes each factor's row of the right operand from a panel in the first cache.
 * That is a load for each multiplication, which these processors can just afford.
 */
#include "kernels/network/cpu/gemm.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "kernels/common/shared.h"

#define WITH_AVX2 __attribute__((target("avx2,fma,bmi")))
#define WITH_AVX512 __attribute__((target("avx512f,avx2,fma,bmi")))
#define UNROLLED _Pragma("GCC unroll 8")

enum { TERMS = 64, WIDTH = 64, MOST_ROWS = 256, EIGHT = 8, LINE_FLOATS = 16, ROWS_AHEAD = 3 };

/*
 * A left operand: for each 64 terms, a mask for each line, of those that are not zero. A
 * transposed copy has its values after that, so that each line's 64 lie together.
 */
struct lines {
    uint32_t (*masks)[2];
    float *values;
    size_t count, line_stride, stretch_stride;
};

static struct lines lines_of(const struct matrix *matrix, bool plain)
{
    size_t count = whole_blocks(plain ? matrix->rows : matrix->columns);
    if (plain)
        return (struct lines){matrix->plain, matrix->values, count, matrix->columns, TERMS};
    size_t masks = count * ((matrix->rows + TERMS - 1) / TERMS);
    return (struct lines){matrix->transposed, (float *)matrix->transposed + 2 * masks, count, TERMS,
                          count * TERMS};
}

/* What lies past `count` is read as zeros. */
WITH_AVX2 SHARED __m256 load_some(const float *from, size_t count)
{
    if (count >= EIGHT)
        return _mm256_loadu_ps(from);
    __m256i places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), places));
}

/* Writes eight rows of eight, 64 floats apart, from up to that many columns and rows. */
WITH_AVX2 SHARED void transpose(float *to, const float *from, size_t stride, size_t rows,
                                size_t columns)
{
    __m256 lines[EIGHT], pairs[EIGHT];
    UNROLLED
    for (size_t i = 0; i < EIGHT; i++)
        lines[i] = i < rows ? load_some(from + i * stride, columns) : _mm256_setzero_ps();
    UNROLLED
    for (size_t i = 0; i < EIGHT; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(lines[i], lines[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(lines[i], lines[i + 1]);
    }
    UNROLLED
    for (size_t i = 0; i < EIGHT; i += 2) {
        size_t first = i / 4 * 4 + i / 2 % 2;
        lines[i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        lines[i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        _mm256_store_ps(to + i * TERMS, _mm256_permute2f128_ps(lines[i], lines[i + 4], 0x20));
        _mm256_store_ps(to + (i + 4) * TERMS, _mm256_permute2f128_ps(lines[i], lines[i + 4], 0x31));
    }
}

/* Up to 64 by 64 values, of which the whole eights go without any test. */
WITH_AVX2 static void transpose_all(float *to, const float *from, size_t stride, size_t rows,
                                    size_t columns)
{
    for (size_t r = 0; r < rows; r += EIGHT) {
        for (size_t c = 0; c < columns; c += EIGHT) {
            if (r + EIGHT <= rows && c + EIGHT <= columns)
                transpose(to + c * TERMS + r, from + r * stride + c, stride, EIGHT, EIGHT);
            else
                transpose(to + c * TERMS + r, from + r * stride + c, stride, rows - r, columns - c);
        }
    }
}

WITH_AVX2 SHARED uint32_t mask_of(const float *values, size_t count)
{
    uint32_t mask = 0;
    UNROLLED
    for (size_t i = 0; i < count; i += EIGHT) {
        __m256 matters =
            _mm256_cmp_ps(load_some(values + i, count - i), _mm256_setzero_ps(), _CMP_NEQ_UQ);
        mask |= (uint32_t)_mm256_movemask_ps(matters) << i;
    }
    return mask;
}

/* For up to 32 terms of some lines, whose values are in place. */
WITH_AVX2 static void note_masks(struct lines lines, size_t first, size_t count, size_t term,
                                 size_t terms)
{
    const float *values = lines.values + term / TERMS * lines.stretch_stride + term % TERMS;
    uint32_t(*masks)[2] = lines.masks + term / TERMS * lines.count;
    for (size_t line = first; line < first + count; line++)
        masks[line][term / PACKED_BLOCK % 2] =
            terms == PACKED_BLOCK ? mask_of(values + line * lines.line_stride, PACKED_BLOCK)
                                  : mask_of(values + line * lines.line_stride, terms);
}

static void pack(const struct matrix *matrix, struct tile tile)
{
    struct lines plain = lines_of(matrix, true),
                 transposed = matrix->transposed ? lines_of(matrix, false) : plain;
    size_t row_end = tile.row + tile.rows, column_end = tile.column + tile.columns;
    for (size_t row = tile.row; row < row_end; row += PACKED_BLOCK) {
        for (size_t column = tile.column; column < column_end; column += PACKED_BLOCK) {
            size_t rows = at_most(row_end - row, PACKED_BLOCK),
                   columns = at_most(column_end - column, PACKED_BLOCK);
            if (matrix->plain)
                note_masks(plain, row, rows, column, columns);
            if (!matrix->transposed)
                continue;
            transpose_all(transposed.values + row / TERMS * transposed.stretch_stride +
                              column * TERMS + row % TERMS,
                          matrix->values + row * matrix->columns + column, matrix->columns, rows,
                          columns);
            note_masks(transposed, column, columns, row, rows);
        }
    }
}

/* One pass of some lines over a panel of the right operand. */
struct sweep {
    _Alignas(64) float panel[TERMS][WIDTH];
    _Alignas(64) float sums[MOST_ROWS][WIDTH];
    uint32_t (*masks)[2];
    const float *values, *next; /* the lines', and the next panel's */
    size_t stride, next_stride, rows, columns;
    uint64_t terms; /* a bit for each that the panel has */
    bool first;
};

static const float *corner_of(const struct product *product, size_t column, size_t term)
{
    size_t stride = product->right->columns;
    return product->right->values +
           (right_is_plain(product) ? column * stride + term : term * stride + column);
}

WITH_AVX2 static void fill_panel(struct sweep *sweep, const struct product *product, size_t column,
                                 size_t term, size_t terms)
{
    const struct matrix *right = product->right;
    const float *from = corner_of(product, column, term);
    sweep->next = term + terms < product->depth ? corner_of(product, column, term + terms)
                                                : corner_of(product, column + WIDTH, 0);
    sweep->next_stride = right->columns;
    if (right_is_plain(product)) {
        transpose_all(sweep->panel[0], from, right->columns, sweep->columns, terms);
        return;
    }
    for (size_t r = 0, columns = sweep->columns; r < terms; r++, from += right->columns) {
        if (columns == WIDTH) {
            UNROLLED
            for (size_t c = 0; c < WIDTH; c += EIGHT)
                _mm256_store_ps(&sweep->panel[r][c], _mm256_loadu_ps(from + c));
        } else {
            for (size_t c = 0; c < columns; c += EIGHT)
                _mm256_store_ps(&sweep->panel[r][c], load_some(from + c, columns - c));
        }
    }
}

_Alignas(64) static const float zeros[WIDTH];

/* Gives the row's mask, and asks for a later row's values and for a line of the next panel. */
SHARED uint64_t begin_row(const struct sweep *sweep, size_t row)
{
    enum { LINES = WIDTH / LINE_FLOATS };
    UNROLLED
    for (size_t i = 0; i < TERMS; i += LINE_FLOATS)
        __builtin_prefetch(sweep->values + (row + ROWS_AHEAD) * sweep->stride + i);
    __builtin_prefetch(sweep->next + row / LINES * sweep->next_stride + row % LINES * LINE_FLOATS,
                       0, 2);
    return (sweep->masks[row][0] | (uint64_t)sweep->masks[row][1] << 32) & sweep->terms;
}

/*
 * A multiplication takes four cycles and two start in each, so eight sums must be under way. Where
 * a row has fewer vectors than that, terms take turns among `ways` rows of sums.
 */
/* clang-format off */
#define DEFINE_SWEEP(name, target, vector, vectors, ways)                                   \
    target static void name(struct sweep *restrict sweep)                                   \
    {                                                                                       \
        for (size_t row = 0; row < sweep->rows; row++) {                                    \
            const float *values = sweep->values + row * sweep->stride;                      \
            vector sums[ways][vectors] = {0}, *kept = (vector *)sweep->sums[row];           \
            uint64_t mask = begin_row(sweep, row);                                          \
            const vector *before = sweep->first ? (const vector *)zeros : kept;             \
            UNROLLED for (size_t i = 0; i < (vectors); i++)                                 \
                sums[0][i] = before[i];                                                     \
            while (mask) {                                                                  \
                UNROLLED for (size_t way = 0; way < (ways); way++) {                        \
                    size_t term = _tzcnt_u64(mask);                                         \
                    const vector *factors = (const vector *)sweep->panel[term];             \
                    UNROLLED for (size_t i = 0; i < (vectors); i++)                         \
                        sums[way][i] += values[term] * factors[i];                          \
                    if (!(mask &= mask - 1))                                                \
                        break;                                                              \
                }                                                                           \
            }                                                                               \
            UNROLLED for (size_t i = 0; i < (vectors); i++) {                               \
                UNROLLED for (size_t way = 1; way < (ways); way++)                          \
                    sums[0][i] += sums[way][i];                                             \
                kept[i] = sums[0][i];                                                       \
            }                                                                               \
        }                                                                                   \
    }
/* clang-format on */

DEFINE_SWEEP(sweep_16_avx2, WITH_AVX2, __m256, 2, 4)
DEFINE_SWEEP(sweep_32_avx2, WITH_AVX2, __m256, 4, 2)
DEFINE_SWEEP(sweep_64_avx2, WITH_AVX2, __m256, 8, 1)
DEFINE_SWEEP(sweep_32_avx512, WITH_AVX512, __m512, 2, 4)
DEFINE_SWEEP(sweep_64_avx512, WITH_AVX512, __m512, 4, 2)

static void run_sweep(struct sweep *sweep)
{
    bool wide = __builtin_cpu_supports("avx512f");
    if (sweep->columns <= 16)
        sweep_16_avx2(sweep);
    else if (sweep->columns <= 32)
        (wide ? sweep_32_avx512 : sweep_32_avx2)(sweep);
    else
        (wide ? sweep_64_avx512 : sweep_64_avx2)(sweep);
}

WITH_AVX2 static void deliver(const struct sweep *sweep, float *restrict result, size_t stride,
                              bool add)
{
    for (size_t r = 0; r < sweep->rows; r++, result += stride)
        for (size_t c = 0; c < sweep->columns; c++)
            result[c] = add ? result[c] + sweep->sums[r][c] : sweep->sums[r][c];
}

static void multiply(const struct product *product)
{
    /* Columns past a narrow panel's are multiplied too, and never delivered. */
    static _Thread_local struct sweep mine;
    struct sweep *sweep = &mine;
    struct lines left = lines_of(product->left, left_is_plain(product));
    struct tile tile = product->tile;
    sweep->stride = left.line_stride;
    for (size_t row = 0; row < tile.rows; row += MOST_ROWS) {
        sweep->rows = at_most(tile.rows - row, MOST_ROWS);
        for (size_t column = 0; column < tile.columns; column += WIDTH) {
            sweep->columns = at_most(tile.columns - column, WIDTH);
            for (size_t term = 0; term < product->depth; term += TERMS) {
                size_t terms = at_most(product->depth - term, TERMS), line = tile.row + row;
                sweep->masks = left.masks + term / TERMS * left.count + line;
                sweep->values =
                    left.values + term / TERMS * left.stretch_stride + line * left.line_stride;
                sweep->terms = UINT64_MAX >> (TERMS - terms);
                sweep->first = term == 0;
                fill_panel(sweep, product, tile.column + column, term, terms);
                run_sweep(sweep);
            }
            deliver(sweep, product->result + row * product->stride + column, product->stride,
                    product->add);
        }
    }
}

const struct gemm *sparse_gemm(void)
{
    /* A transposed copy takes 4 1/8 bytes a value, but may be padded from 32 rows to 64. */
    static const struct gemm gemm = {9, 0, MOST_ROWS, 256, pack, multiply, NULL};
    bool able = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi");
    return able ? &gemm : NULL;
}

#else

const struct gemm *sparse_gemm(void)
{
    return NULL;
}

#endif
