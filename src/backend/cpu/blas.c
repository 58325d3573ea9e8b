/* The fp32 GEMM. Each of our threads calls OpenBLAS for its own tile. */
#include <cblas.h>

#include "backend/cpu/network.h"

static void multiply(const struct product *product)
{
    const struct matrix *left = product->left, *right = product->right;
    struct tile tile = product->tile;
    bool left_plain = left_is_plain(product), right_plain = right_is_plain(product);
    cblas_sgemm(CblasRowMajor, left_plain ? CblasNoTrans : CblasTrans,
                right_plain ? CblasTrans : CblasNoTrans, (blasint)tile.rows, (blasint)tile.columns,
                (blasint)product->depth, 1,
                left->values + tile.row * (left_plain ? left->columns : 1), (blasint)left->columns,
                right->values + tile.column * (right_plain ? right->columns : 1),
                (blasint)right->columns, product->add, product->result, (blasint)product->stride);
}

const struct gemm *blas_gemm(void)
{
    /* OpenBLAS packs both operands on every call, which only large patches repay. */
    static const struct gemm gemm = {0, 0, 512, 1024, NULL, multiply};
    openblas_set_num_threads(1);
    return &gemm;
}
