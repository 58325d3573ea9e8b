/* A convolution, by our own tiled products, which serve the smaller dense stages too. */
#include "backend/cuda/network.h"

static size_t configure(const struct backend *backend, struct node *node)
{
    node->op.convolves = true;
    gemm_choose_tiles(&backend->queue, &node->op);
    return gemm_scratch(&backend->queue, &node->op);
}

int product_forward(const struct launch *launch)
{
    gemm_forward(&launch->queue, launch->order, &launch->backend->parameters, &launch->op);
    return 0;
}

/* With no gradient to pass on, the update takes that kernel's place, for others to run beside. */
int product_backward(const struct launch *launch, const struct gradient_sink *sink)
{
    const struct device_parameters *parameters = &launch->backend->parameters;
    if (sink)
        gemm_backward(&launch->queue, ORDER_WEIGHTS_FIRST, parameters, &launch->op, sink);
    else
        gemm_update_weights(&launch->queue, ORDER_AFTER, parameters, &launch->op);
    return 0;
}

void product_update(const struct launch *launch)
{
    if (launch->node->stage->source->needs_gradient)
        gemm_update_weights(&launch->queue, launch->order, &launch->backend->parameters,
                            &launch->op);
}

const struct node_kind cuda_conv = {configure, NULL, product_forward, product_backward,
                                    product_update};
