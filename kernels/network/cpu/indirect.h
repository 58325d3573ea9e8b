/*
 * A product in fp32 or bf16 whose left operand is reached through tables of offsets, as in an
 * indirect convolution (Dukhan, 2019). With the corners of patches for rows and a window's taps for
 * terms it convolves an image where it lies; the other way round, it gives the weights' gradient.
 *
 * The caller owns every array.
 */
#ifndef NETWORK_CPU_INDIRECT_H
#define NETWORK_CPU_INDIRECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The right operand is read in whole panels of columns. Rows are best a multiple of the other. */
enum { PANEL = 16, ROWS_IN_REGISTERS = 6 };

/* A value is at `term * term_stride + column / PANEL * panel_stride + column % PANEL`. */
struct right_operand {
    const float *values;
    size_t term_stride, panel_stride;
};

/* Memory that will soon be wanted. It is brought to the second cache while the sums are made. */
struct lookahead {
    const float *values;
    size_t count;
};

enum { LOOKAHEADS = 3 };

/* The left operand's values are at `left_rows[row] + terms[term]`. */
struct indirect_product {
    size_t rows, columns, depth;
    const float *left;
    const uint32_t *left_rows, *terms;
    struct right_operand right;
    float *result;
    const uint32_t *result_rows; /* they may overlap if they are added to */
    bool add;
    struct lookahead ahead[LOOKAHEADS];
};

/*
 * From slowest to fastest. The last needs AVX-512 BF16, and takes each value of either operand to
 * be a pair of bf16, which stands for two terms.
 */
enum vector_unit { VECTORS_PORTABLE, VECTORS_AVX2, VECTORS_AVX512, VECTORS_OF_PAIRS, VECTOR_UNITS };

/* For fp32. This processor has it, and all before it. */
enum vector_unit best_vector_unit(void);
void indirect_multiply(enum vector_unit unit, const struct indirect_product *product);

/* Panels end to end, and in each the terms end to end. */
static inline struct right_operand packed_panels(const float *values, size_t depth)
{
    return (struct right_operand){values, PANEL, depth * PANEL};
}

/* Packs up to PANEL columns of a matrix that has these strides, and fills the rest with zeros. */
void pack_panel(float *panel, const float *from, size_t depth, size_t term_stride, size_t columns,
                size_t column_stride);

#endif
