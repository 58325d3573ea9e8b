/* What the nodes that multiply share: choosing a GEMM, cutting work into tiles, and packing. */
#include "backend/cpu/network.h"

const struct gemm *choose_gemm(enum precision precision, bool many_zeros)
{
    for (enum bf16_kind kind = BF16_AMX; precision != PRECISION_FP32 && kind > BF16_PORTABLE;
         kind--)
        if (bf16_gemm(kind))
            return bf16_gemm(kind);
    if (precision == PRECISION_BF16)
        return bf16_gemm(BF16_PORTABLE);
    return many_zeros && sparse_gemm() ? sparse_gemm() : blas_gemm();
}

static bool has_relu(const struct stage *stage)
{
    return stage->activation.function == ACTIVATION_RELU;
}

static size_t patch_size(const struct gemm *gemm)
{
    return gemm->patch_rows * gemm->patch_columns;
}

void prepare_products(struct backend *backend, struct node *node)
{
    const struct stage *stage = node->stage, *source = stage->source;
    const struct parameter *weights = parameter_of(node, WEIGHT);
    size_t outputs = weights->shape.axis[0];
    enum precision precision = backend->setup.precision;
    /* To pass over zeros a convolution must copy its patches, which only pooling's many repay. */
    bool dense = stage->kind != STAGE_CONV;
    /* Nor does bf16 repay the packing of patches that are shorter than a block. */
    if (precision == PRECISION_AUTO && !dense && weights->count / outputs < PACKED_BLOCK)
        precision = PRECISION_FP32;
    node->forward_gemm =
        choose_gemm(precision, dense && has_relu(source) && source->activation.sum != SUM_LAST);
    node->backward_gemm = choose_gemm(precision, dense ? has_relu(stage) : stage->pools);
    need_scratch(backend, larger(patch_size(node->forward_gemm), patch_size(node->backward_gemm)));
    node->weights = (struct matrix){ROLE_WEIGHTS, outputs, weights->count / outputs,
                                    .values = weights_of(backend, node, WEIGHT)};
    add_copies(backend, node, &node->weights);
}

struct tile my_tile(const struct worker *worker, const struct matrix *matrix)
{
    bool weights = matrix->role == ROLE_WEIGHTS;
    size_t rows = weights ? matrix->rows : worker->step->count, columns = matrix->columns;
    size_t threads = worker->backend->threads, best_down = 1, best_cost = SIZE_MAX;
    for (size_t down = 1; down <= threads; down++) {
        size_t height = whole_blocks(divide_up(rows, down));
        size_t width = whole_blocks(divide_up(columns, threads / down));
        /*
         * The arithmetic goes by a tile's area, and the operands to fetch by its sides. But a
         * thread that has the same units in every product finds their weights in its own cache.
         */
        bool by_units = down == (weights ? threads : 1);
        size_t cost = height * width + (by_units ? 0 : PACKED_BLOCK * (height + width));
        if (cost < best_cost) {
            best_cost = cost;
            best_down = down;
        }
    }
    size_t sideways = threads / best_down;
    if (worker->member >= best_down * sideways)
        return (struct tile){0};
    struct range down = share_of(rows, PACKED_BLOCK, worker->member / sideways, best_down);
    struct range right = share_of(columns, PACKED_BLOCK, worker->member % sideways, sideways);
    return (struct tile){down.first, down.count, right.first, right.count};
}

static void *copy_for(struct backend *backend, const struct matrix *matrix, const struct gemm *gemm,
                      bool plain)
{
    size_t size = !gemm ? 0 : is_on_left(matrix->role, plain) ? gemm->left_size : gemm->right_size;
    size_t count = whole_blocks(matrix->rows) * whole_blocks(matrix->columns);
    return size ? arena_allocate(&backend->arena, count, size) : NULL;
}

void add_copies(struct backend *backend, const struct node *node, struct matrix *matrix)
{
    const struct gemm *learning = backend->plan.updates ? node->backward_gemm : NULL;
    const struct gemm *passing = passes_gradient(node) ? node->backward_gemm : NULL;
    matrix->plain_for = matrix->role == ROLE_GRADIENT ? passing : node->forward_gemm;
    matrix->transposed_for = matrix->role == ROLE_WEIGHTS ? passing : learning;
    matrix->plain = copy_for(backend, matrix, matrix->plain_for, true);
    matrix->transposed = copy_for(backend, matrix, matrix->transposed_for, false);
}

/* A matrix that has both copies has them for one GEMM, which makes them in one pass. */
void pack(const struct matrix *matrix, struct tile tile)
{
    if (matrix->plain || matrix->transposed)
        (matrix->plain ? matrix->plain_for : matrix->transposed_for)->pack(matrix, tile);
}

void pack_together(const struct worker *worker, const struct matrix *matrix)
{
    if (matrix->plain || matrix->transposed) {
        pack(matrix, my_tile(worker, matrix));
        barrier(worker);
    }
}

uint32_t *multiples_of(struct backend *backend, size_t step, size_t count)
{
    uint32_t *table = arena_allocate(&backend->arena, count, sizeof *table);
    for (size_t i = 0; table && i < count; i++)
        table[i] = (uint32_t)(i * step);
    return table;
}
