#include "backend/cuda/library.h"

#include <stdlib.h>

#include "backend/cuda/network.h"

static const size_t WORKSPACE_BYTES = 32 << 20; /* NVIDIA's advice for Hopper */

struct library_product {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t weights, values, result;
    cublasLtMatmulHeuristicResult_t choice;
    size_t workspace_bytes;
    struct library_product *next;
};

static int check(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_SUCCESS
               ? 0
               : failure("cuBLASLt: %s", cublasLtGetStatusString(status));
}

#define SET(operation, attribute, value) \
    check(cublasLtMatmulDescSetAttribute(operation, attribute, &(value), sizeof(value)))

/* cuBLASLt is column-major, so it is asked for the transpose: result' = weights' x values'. */
static int describe(struct library_product *product, const struct library_request *request)
{
    cudaDataType type = request->bf16 ? CUDA_R_16BF : CUDA_R_32F;
    cublasOperation_t of_weights = request->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t of_values = request->values_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasLtEpilogue_t epilogue =
        request->relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    int64_t rows = request->rows, columns = request->columns, depth = request->depth;
    int64_t inner = request->transposed ? depth : columns,
            outer = request->transposed ? columns : depth;
    int64_t values_inner = request->values_transposed ? rows : depth;
    if (check(cublasLtMatmulDescCreate(&product->operation, CUBLAS_COMPUTE_32F, CUDA_R_32F)) < 0 ||
        SET(product->operation, CUBLASLT_MATMUL_DESC_TRANSA, of_weights) < 0 ||
        SET(product->operation, CUBLASLT_MATMUL_DESC_TRANSB, of_values) < 0 ||
        check(cublasLtMatrixLayoutCreate(&product->weights, type, inner, outer, inner)) < 0 ||
        check(cublasLtMatrixLayoutCreate(&product->values, type, values_inner,
                                         rows + depth - values_inner, values_inner)) < 0 ||
        check(cublasLtMatrixLayoutCreate(&product->result, request->exact ? CUDA_R_32F : type,
                                         columns, rows, columns)) < 0)
        return -1;
    if (request->bias &&
        (SET(product->operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue) < 0 ||
         SET(product->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, request->bias) < 0))
        return -1;
    return 0;
}

static int choose(const struct library *library, struct library_product *product, bool rounds)
{
    cublasLtMatmulPreferenceOpaque_t preference;
    int found = 0;
    /* By default the parts of a split sum may be added up in the result's type. */
    uint32_t reductions =
        !rounds ? CUBLASLT_REDUCTION_SCHEME_MASK : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    if (check(cublasLtMatmulPreferenceInit(&preference)) < 0 ||
        check(cublasLtMatmulPreferenceSetAttribute(
            &preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &product->workspace_bytes,
            sizeof product->workspace_bytes)) < 0 ||
        check(cublasLtMatmulPreferenceSetAttribute(&preference,
                                                   CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                                   &reductions, sizeof reductions)) < 0 ||
        check(cublasLtMatmulAlgoGetHeuristic(library->handle, product->operation, product->weights,
                                             product->values, product->result, product->result,
                                             &preference, 1, &product->choice, &found)) < 0)
        return -1;
    return found ? 0 : failure("cuBLASLt has no algorithm for one of the model's products");
}

struct library_product *library_prepare(struct library *library,
                                        const struct library_request *request)
{
    if (!library->handle &&
        (check(cublasLtCreate(&library->handle)) < 0 ||
         device_allocate(&library->workspace, WORKSPACE_BYTES, "cuBLASLt", "--batch") < 0))
        return NULL;
    struct library_product *product = allocate(1, sizeof *product);
    if (!product)
        return NULL;
    product->workspace_bytes = request->concurrent ? 0 : WORKSPACE_BYTES;
    product->next = library->products;
    library->products = product;
    return describe(product, request) < 0 ||
                   choose(library, product, request->bf16 && !request->exact) < 0
               ? NULL
               : product;
}

int library_multiply(const struct library *library, const struct library_product *product,
                     const struct library_operands *operands, cudaStream_t stream)
{
    const void *addend = operands->addend ? operands->addend : operands->result;
    return check(cublasLtMatmul(library->handle, product->operation, &operands->gain,
                                operands->weights, product->weights, operands->values,
                                product->values, &operands->addend_gain, addend, product->result,
                                operands->result, product->result, &product->choice.algo,
                                library->workspace, product->workspace_bytes, stream));
}

void library_free(struct library *library)
{
    for (struct library_product *product; (product = library->products); free(product)) {
        library->products = product->next;
        cublasLtMatmulDescDestroy(product->operation);
        cublasLtMatrixLayoutDestroy(product->weights);
        cublasLtMatrixLayoutDestroy(product->values);
        cublasLtMatrixLayoutDestroy(product->result);
    }
    if (library->handle)
        cublasLtDestroy(library->handle);
    if (library->workspace)
        cudaFree(library->workspace);
}
