/*
 * Muon's Newton-Schulz steps, as three of cuBLASLt's products each. Padding stays zeros. The
 * products are too small to fill a GPU, so the matrices take turns among branches of the graph.
 */
#include "kernels/network/muon.h"
#include "backend/cuda/network.h"

static size_t side_of(const struct placement *matrix)
{
    return smaller(matrix->rows, matrix->count / matrix->rows);
}

static bool is_orthogonal(const struct backend *backend, size_t parameter)
{
    return backend->plan.updates && backend->plan.rules[parameter].kind == RULE_ORTHOGONAL;
}

size_t muon_gram_size(const struct backend *backend)
{
    size_t side = 0;
    for (size_t i = 0; i < backend->model->parameter_count; i++)
        side = is_orthogonal(backend, i) ? larger(side, side_of(&backend->placements[i])) : side;
    return side * side;
}

int muon_prepare(struct backend *backend)
{
    for (struct branch *branch = backend->branches; branch < backend->branches + MUON_BRANCHES;
         branch++) {
        const char *doing = "making a stream";
        if (branch->gram &&
            (cuda_check(cudaStreamCreateWithFlags(&branch->stream, cudaStreamNonBlocking), doing) <
                 0 ||
             cuda_check(cudaEventCreateWithFlags(&branch->event, cudaEventDisableTiming), doing) <
                 0))
            return -1;
    }
    for (size_t i = 0; i < backend->model->parameter_count; i++) {
        struct placement *matrix = &backend->placements[i];
        if (!is_orthogonal(backend, i))
            continue;
        size_t rows = matrix->rows, columns = matrix->count / rows, side = side_of(matrix);
        bool tall = rows > columns, bf16 = backend->queue.bf16;
        const struct library_request requests[MUON_PRODUCTS] = {
            [MUON_GRAM] = {side, side, larger(rows, columns), !tall, tall, .bf16 = bf16,
                           .concurrent = true},
            [MUON_SQUARE] = {side, side, side, .bf16 = bf16, .concurrent = true},
            [MUON_NEXT] = {rows, columns, side, .bf16 = bf16, .concurrent = true},
        };
        for (size_t which = 0; which < MUON_PRODUCTS; which++)
            if (!(matrix->products[which] = library_prepare(&backend->library, &requests[which])))
                return -1;
    }
    return 0;
}

static int newton_schulz_step(const struct backend *backend, const struct placement *matrix,
                              size_t step, const struct branch *branch)
{
    size_t offset = matrix->offset * value_size(backend);
    const void *x = (char *)backend->stored.directions[step % 2] + offset;
    void *next = (char *)backend->stored.directions[(step + 1) % 2] + offset;
    void *gram = branch->gram, *polynomial = branch->polynomial;
    bool tall = matrix->rows > side_of(matrix);
    const struct library_operands operands[MUON_PRODUCTS] = {
        [MUON_GRAM] = {x, x, gram, .gain = 1},
        [MUON_SQUARE] = {gram, gram, polynomial, MUON_QUINTIC, gram, MUON_CUBIC},
        [MUON_NEXT] = {tall ? x : polynomial, tall ? polynomial : x, next, 1, x, MUON_LINEAR},
    };
    for (size_t which = 0; which < MUON_PRODUCTS; which++)
        if (library_multiply(&backend->library, matrix->products[which], &operands[which],
                             branch->stream) < 0)
            return -1;
    return 0;
}

static void follow(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event)
{
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event, 0);
}

int muon_update(const struct backend *backend, const struct queue *queue)
{
    size_t turn = 0;
    for (size_t i = 0; i < backend->model->parameter_count; i++) {
        if (!is_orthogonal(backend, i))
            continue;
        const struct branch *branch = &backend->branches[turn % MUON_BRANCHES];
        if (turn++ < MUON_BRANCHES)
            follow(branch->stream, queue->stream, branch->event);
        for (size_t step = 0; step < MUON_STEPS; step++)
            if (newton_schulz_step(backend, &backend->placements[i], step, branch) < 0)
                return -1;
    }
    for (size_t i = 0; i < smaller(turn, MUON_BRANCHES); i++)
        follow(queue->stream, backend->branches[i].stream, backend->branches[i].event);
    apply_orthogonal(queue, &backend->parameters, &backend->stored);
    return 0;
}

void muon_free(struct backend *backend)
{
    for (struct branch *branch = backend->branches; branch < backend->branches + MUON_BRANCHES;
         branch++) {
        if (branch->stream)
            cudaStreamDestroy(branch->stream);
        if (branch->event)
            cudaEventDestroy(branch->event);
    }
}
