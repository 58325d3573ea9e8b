/*
 * Every GEMM that this processor can run, against plain loops, in all three products and in
 * seeded odd sizes. Small whole numbers keep every sum exact, in bf16 too. Speaks TAP.
 */
#include <stdlib.h>

#include "backend/cpu/network.h"
#include "base/random.h"

enum { ROUNDS = 100 };

static struct matrix make_matrix(struct arena *arena, const struct gemm *gemm, enum role role,
                                 size_t rows, size_t used_rows, size_t columns, uint64_t key)
{
    size_t padded = whole_blocks(rows) * whole_blocks(columns);
    struct matrix matrix = {role,
                            rows,
                            columns,
                            arena_allocate(arena, rows * columns, sizeof(float)),
                            .plain_for = gemm,
                            .transposed_for = gemm};
    for (int plain = 0; plain < 2; plain++) {
        size_t size = is_on_left(role, plain) ? gemm->left_size : gemm->right_size;
        *(plain ? &matrix.plain : &matrix.transposed) =
            size ? arena_allocate(arena, padded, size) : NULL;
    }
    if (arena->failed)
        abort();
    /* First all the rows, as a whole batch would leave them; then a short batch, in two tiles. */
    for (size_t i = 0; i < rows * columns; i++)
        matrix.values[i] = NAN;
    pack(&matrix, (struct tile){0, rows, 0, columns});
    size_t one_in = 2 + random_bits(key, UINT32_MAX) % 8; /* kernels are chosen by the zeros */
    for (size_t i = 0; i < used_rows * columns; i++)
        matrix.values[i] =
            random_bits(key, i) % one_in ? 0 : (float)(random_bits(~key, i) % 15) - 7;
    size_t border = columns / 2 / PACKED_BLOCK * PACKED_BLOCK;
    pack(&matrix, (struct tile){0, used_rows, border, columns - border});
    pack(&matrix, (struct tile){0, used_rows, 0, border});
    return matrix;
}

static float value_of(const struct matrix *matrix, bool plain, size_t line, size_t term)
{
    return matrix->values[plain ? line * matrix->columns + term : term * matrix->columns + line];
}

/* Takes the result's last tile, from a random block on, and wants nothing written around it. */
static bool is_right(const struct gemm *gemm, const struct matrix *left, const struct matrix *right,
                     size_t rows, size_t columns, size_t depth, uint64_t key)
{
    size_t row = random_bits(key, 0) % rows / PACKED_BLOCK * PACKED_BLOCK;
    size_t column = random_bits(key, 1) % columns / PACKED_BLOCK * PACKED_BLOCK,
           stride = columns + 1;
    float *result = malloc((rows + 1) * stride * sizeof *result);
    if (!result)
        abort();
    for (size_t i = 0; i < (rows + 1) * stride; i++)
        result[i] = 1000;
    struct product product = {left,
                              right,
                              depth,
                              {row, rows - row, column, columns - column},
                              result + row * stride + column,
                              stride,
                              random_bits(key, 2) % 2};
    gemm->multiply(&product);

    bool right_so_far = true;
    for (size_t i = 0; i < (rows + 1) * stride; i++) {
        size_t r = i / stride, c = i % stride;
        bool inside = r >= row && r < rows && c >= column && c < columns;
        float sum = inside && !product.add ? 0 : 1000;
        for (size_t term = 0; inside && term < depth; term++)
            sum += value_of(left, left_is_plain(&product), r, term) *
                   value_of(right, right_is_plain(&product), c, term);
        right_so_far &= result[i] == sum;
    }
    free(result);
    return right_so_far;
}

static bool multiplies_rightly(const struct gemm *gemm, uint64_t key)
{
    static const size_t reaches[] = {3, 40, 150, 300};
    size_t sizes[3];
    for (size_t i = 0; i < 3; i++)
        sizes[i] = 1 + random_bits(key, i) % reaches[random_bits(key, 3 + i) % COUNT_OF(reaches)];
    size_t rows = sizes[0], batch = rows + random_bits(key, 6) % 50, inputs = sizes[1],
           outputs = sizes[2];
    struct arena arena = {0};
    struct matrix x = make_matrix(&arena, gemm, ROLE_INPUTS, batch, rows, inputs, key + 1);
    struct matrix w = make_matrix(&arena, gemm, ROLE_WEIGHTS, outputs, outputs, inputs, key + 2);
    struct matrix g = make_matrix(&arena, gemm, ROLE_GRADIENT, batch, rows, outputs, key + 3);
    bool right = is_right(gemm, &x, &w, rows, outputs, inputs, key + 4) &&
                 is_right(gemm, &g, &w, rows, inputs, outputs, key + 5) &&
                 is_right(gemm, &g, &x, outputs, inputs, rows, key + 6);
    arena_free(&arena);
    if (!right)
        printf("# %zu of %zu rows, %zu inputs, %zu outputs\n", rows, batch, inputs, outputs);
    return right;
}

/*
 * The first block of rows chooses the kernel, so the second is multiplied behind one of zeros and
 * behind one with none. Its sums round, so any change in their order would show.
 */
static bool ignores_neighbours(const struct gemm *gemm)
{
    enum { ROWS = 2 * PACKED_BLOCK, INPUTS = 301, OUTPUTS = 150, OTHERS = PACKED_BLOCK * INPUTS };
    static float results[2][ROWS * OUTPUTS];
    struct arena arena = {0};
    struct matrix x = make_matrix(&arena, gemm, ROLE_INPUTS, ROWS, ROWS, INPUTS, 1);
    struct matrix w = make_matrix(&arena, gemm, ROLE_WEIGHTS, OUTPUTS, OUTPUTS, INPUTS, 2);
    for (size_t i = 0; i < w.rows * w.columns; i++)
        w.values[i] = expf((float)(random_bits(3, i) % 2000) / -100);
    pack(&w, (struct tile){0, OUTPUTS, 0, INPUTS});
    for (int others = 0; others < 2; others++) {
        for (size_t i = 0; i < OTHERS; i++)
            x.values[i] = (float)others;
        pack(&x, (struct tile){0, ROWS, 0, INPUTS});
        gemm->multiply(&(struct product){
            &x, &w, INPUTS, {0, ROWS, 0, OUTPUTS}, results[others], OUTPUTS, false});
    }
    arena_free(&arena);
    bool same = true;
    for (size_t i = COUNT_OF(results[0]) / 2; i < COUNT_OF(results[0]); i++)
        same &= results[0][i] == results[1][i];
    if (!same)
        puts("# a row's result depends on the others' zeros");
    return same;
}

int main(void)
{
    const struct {
        const char *name;
        const struct gemm *gemm;
    } all[] = {
        {"OpenBLAS", blas_gemm()},
        {"sparse", sparse_gemm()},
        {"portable bf16", bf16_gemm(BF16_PORTABLE)},
        {"AVX-512 BF16", bf16_gemm(BF16_AVX512)},
        {"AMX", bf16_gemm(BF16_AMX)},
    };
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        bool right = !all[i].gemm || ignores_neighbours(all[i].gemm);
        for (uint64_t round = 0; all[i].gemm && round < ROUNDS; round++)
            right &= multiplies_rightly(all[i].gemm, 10 * round);
        printf("%s - %s%s\n", right ? "ok" : "not ok", all[i].name,
               all[i].gemm ? "" : " # SKIP not on this processor");
        failures += !right;
    }
    return failures > 0;
}
