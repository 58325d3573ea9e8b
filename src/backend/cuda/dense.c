/* A dense stage. cuBLASLt makes the large products, and all of those in fp32 but the update's. */
#include "backend/cuda/network.h"

/* From this many multiplications on, cuBLASLt's product beats ours with its fused epilogue. */
static const double LIBRARY_MULTIPLIES = 8e8;

static bool uses_library(const struct queue *queue, const struct op *op)
{
    double multiplies = (double)queue->rows * layout_size(op->input) * op->output.pitch;
    return !queue->bf16 || multiplies >= LIBRARY_MULTIPLIES;
}

static size_t configure(const struct backend *backend, struct node *node)
{
    struct op *op = &node->op;
    struct queue queue = queue_of(backend, node, 0);
    size_t bare = queue.rows * larger(layout_size(op->input), op->output.pitch);
    gemm_choose_tiles(&queue, op);
    /* Taking turns on the way up, and on from there on the way down. */
    op->spreads[(node - backend->nodes) % 2 ? FORM_FORWARD : FORM_INPUT_GRADIENT] = true;
    return larger(gemm_scratch(&queue, op), uses_library(&queue, op) ? bare : 0);
}

static const void *weights_at(const struct backend *backend, size_t place)
{
    return (const char *)backend->parameters.weights + place * value_size(backend);
}

static int prepare(struct backend *backend, struct node *node)
{
    const struct op *op = &node->op;
    struct queue queue = queue_of(backend, node, 0);
    if (!uses_library(&queue, op))
        return 0;
    backend->queue.spreads = false; /* the library's kernels take no turns */
    size_t rows = queue.rows, inputs = layout_size(op->input), outputs = op->output.pitch;
    struct library_request forward = {rows, outputs, inputs, true, .bf16 = backend->queue.bf16};
    struct library_request backward = {rows, inputs, outputs, false, .bf16 = backend->queue.bf16};
    node->ends_in_library = !needs_preactivation(op->activation) && !op->activation.drop_below &&
                            op->activation.sum == SUM_NONE && !op->exact;
    forward.exact = !node->ends_in_library;
    if (node->ends_in_library) {
        forward.bias = weights_at(backend, op->bias);
        forward.relu = op->activation.function == ACTIVATION_RELU;
    }
    if (!(node->forward = library_prepare(&backend->library, &forward)))
        return -1;
    bool passes_gradient = node->stage->source->needs_gradient;
    return passes_gradient && !(node->backward = library_prepare(&backend->library, &backward)) ? -1
                                                                                                : 0;
}

static int multiply_in_library(const struct launch *launch, const struct library_product *product,
                               const void *values, void *result)
{
    const struct backend *backend = launch->backend;
    struct library_operands operands = {values, weights_at(backend, launch->op.weight), result,
                                        .gain = 1};
    return library_multiply(&backend->library, product, &operands, launch->queue.stream);
}

static int forward(const struct launch *launch)
{
    const struct node *node = launch->node;
    const struct op *op = &launch->op;
    if (!node->forward)
        return product_forward(launch);
    if (node->ends_in_library)
        return multiply_in_library(launch, node->forward, op->inputs, op->outputs);
    if (multiply_in_library(launch, node->forward, op->inputs, op->scratch) < 0)
        return -1;
    finish_forward(&launch->queue, &launch->backend->parameters, op);
    return 0;
}

static int backward(const struct launch *launch, const struct gradient_sink *sink)
{
    const struct op *op = &launch->op;
    if (!launch->node->backward)
        return product_backward(launch, sink);
    if (multiply_in_library(launch, launch->node->backward, op->gradient, op->scratch) < 0)
        return -1;
    pass_gradient(&launch->queue, op->scratch, sink);
    return 0;
}

const struct node_kind cuda_dense = {configure, prepare, forward, backward, product_update};
