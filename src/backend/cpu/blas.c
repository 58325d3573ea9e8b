/* The fp32 GEMM. Each of our threads calls OpenBLAS for its own tile. */
#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/network.h"

static sem_t callers; /* how many more may be inside OpenBLAS */
static void (*set_openmp_threads)(int count);

/* OpenBLAS has buffers for only so many callers, and a build without threads may have no locks. */
static void set_up_openblas(void)
{
    static const char key[] = "MAX_THREADS=";
    const char *most = strstr(openblas_get_config(), key);
    sem_init(&callers, 0, most ? strtoul(most + strlen(key), NULL, 10) : 1);
    openblas_set_num_threads(1);
    set_openmp_threads = (void (*)(int))dlsym(RTLD_DEFAULT, "omp_set_num_threads");
}

/* An OpenMP build goes by the calling thread's own count, whatever it was told before. */
static void enter_openblas(void)
{
    if (set_openmp_threads)
        set_openmp_threads(1);
    while (sem_wait(&callers) < 0)
        continue;
}

static void multiply(const struct product *product)
{
    const struct matrix *left = product->left, *right = product->right;
    struct tile tile = product->tile;
    bool left_plain = left_is_plain(product), right_plain = right_is_plain(product);
    enter_openblas();
    cblas_sgemm(CblasRowMajor, left_plain ? CblasNoTrans : CblasTrans,
                right_plain ? CblasTrans : CblasNoTrans, (blasint)tile.rows, (blasint)tile.columns,
                (blasint)product->depth, 1,
                left->values + tile.row * (left_plain ? left->columns : 1), (blasint)left->columns,
                right->values + tile.column * (right_plain ? right->columns : 1),
                (blasint)right->columns, product->add, product->result, (blasint)product->stride);
    sem_post(&callers);
}

const struct gemm *blas_gemm(void)
{
    /* OpenBLAS packs both operands on every call, which only large patches repay. */
    static const struct gemm gemm = {0, 0, 512, 1024, NULL, multiply, NULL};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_openblas);
    return &gemm;
}
