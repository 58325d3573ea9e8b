/* The stages that read an item's rows together, but keep no state. A tdnn multiplies patches. */
#include "backend/cuda/network.h"

/* Its scratch has the product's, and then the gradient of the patches. */
static size_t configure(const struct backend *backend, struct node *node)
{
    struct queue queue = queue_of(backend, node, 0);
    node->takes_patches = true;
    multiply_rows(&queue, &node->op,
                  node->stage->layer->time_window.taps * layout_size(node->op.input));
    size_t of_patches = node->stage->source->needs_gradient ? node->op.input.pitch : 0;
    return gemm_scratch(&queue, &node->op) + queue.rows * of_patches;
}

static int forward(const struct launch *launch)
{
    take_time_patches(&launch->queue, &launch->source_queue, launch->sources,
                      launch->node->stage->layer->time_window, &launch->op);
    return product_forward(launch);
}

static int backward(const struct launch *launch, const struct gradient_sink *sink)
{
    if (!sink)
        return product_backward(launch, NULL);
    const struct op *op = &launch->op, patches = {.unpooled = op->input, .output = op->input};
    float *gradient = op->scratch + gemm_scratch(&launch->queue, op);
    product_backward(launch, &(struct gradient_sink){&patches, .result = gradient});
    time_patches_backward(&launch->queue, &launch->source_queue, gradient,
                          launch->node->stage->layer->time_window, sink);
    return 0;
}

static int pool_forward(const struct launch *launch)
{
    timepool_forward(&launch->queue, &launch->source_queue, &launch->op);
    return 0;
}

static int pool_backward(const struct launch *launch, const struct gradient_sink *sink)
{
    timepool_backward(&launch->source_queue, &launch->op, sink);
    return 0;
}

const struct node_kind cuda_tdnn = {configure, NULL, forward, backward, product_update};
const struct node_kind cuda_timepool = {.forward = pool_forward, .backward = pool_backward};
