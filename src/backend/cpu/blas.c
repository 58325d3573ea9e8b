/* The fp32 multiplier. Each of our threads calls OpenBLAS for its own tile. */
#include <cblas.h>

#include "backend/cpu/network.h"

static void multiply(const struct product *product)
{
    const struct matrix *left = product->left, *right = product->right;
    struct tile tile = product->tile;
    bool left_along = left_is_along(product), right_along = right_is_along(product);
    cblas_sgemm(CblasRowMajor, left_along ? CblasNoTrans : CblasTrans,
                right_along ? CblasTrans : CblasNoTrans, (blasint)tile.rows, (blasint)tile.columns,
                (blasint)product->depth, 1,
                left->values + tile.row * (left_along ? left->columns : 1), (blasint)left->columns,
                right->values + tile.column * (right_along ? right->columns : 1),
                (blasint)right->columns, product->add, product->result, (blasint)product->stride);
}

const struct multiplier *blas_multiplier(void)
{
    /* OpenBLAS packs both operands on every call, which only large patches repay. */
    static const struct multiplier multiplier = {0, 0, 512, 1024, NULL, multiply};
    openblas_set_num_threads(1);
    return &multiplier;
}
