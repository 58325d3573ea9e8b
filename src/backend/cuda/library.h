/*
 * Products through cuBLASLt, which is started only if one is asked for.
 *
 * A library starts as all zeros, and owns its workspace and the products made from it.
 */
#ifndef BACKEND_CUDA_LIBRARY_H
#define BACKEND_CUDA_LIBRARY_H

#include <cublasLt.h>
#include <stdbool.h>

struct library {
    cublasLtHandle_t handle;
    void *workspace;
    struct library_product *products;
};

/* result[rows][columns] = values[rows][depth] x weights, all row-major. */
struct library_request {
    size_t rows, columns, depth;
    bool transposed;        /* the weights are [columns][depth], not [depth][columns] */
    bool values_transposed; /* they are [depth][rows] */
    bool bf16;
    bool exact;       /* the result is float, not of the operands' type */
    const void *bias; /* or NULL */
    bool relu;
    bool concurrent; /* with others, and so it has no workspace */
};

/* The product times `gain`, plus any addend times its own. That is laid out as the result is. */
struct library_operands {
    const void *values, *weights;
    void *result;
    float gain;
    const void *addend;
    float addend_gain;
};

/* Takes cuBLASLt's first suggestion, which depends on the shapes and the device alone. */
struct library_product *library_prepare(struct library *library,
                                        const struct library_request *request);
int library_multiply(const struct library *library, const struct library_product *product,
                     const struct library_operands *operands, cudaStream_t stream);
void library_free(struct library *library);

#endif
