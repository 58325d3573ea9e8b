/* Pooling on its own, and the identity, which is there for its epilogue. */
#include "backend/cuda/network.h"

static size_t configure(const struct backend *backend, struct node *node)
{
    node->op.averages = node->stage->layer->type != &maxpool_layer;
    if (node->stage->kind == STAGE_GLOBAL_POOL)
        return global_pooling_scratch(&backend->queue, &node->op);
    node->has_argmax = !node->op.averages;
    return 0;
}

static int forward(const struct launch *launch)
{
    bool global = launch->node->stage->kind == STAGE_GLOBAL_POOL;
    (global ? global_pooling_forward : pooling_forward)(&launch->queue, &launch->op);
    return 0;
}

static int backward(const struct launch *launch, const struct gradient_sink *sink)
{
    bool global = launch->node->stage->kind == STAGE_GLOBAL_POOL;
    (global ? global_pooling_backward : pooling_backward)(&launch->queue, &launch->op, sink);
    return 0;
}

static int copy(const struct launch *launch)
{
    identity_forward(&launch->queue, &launch->op);
    return 0;
}

const struct node_kind cuda_pool = {configure, .forward = forward, .backward = backward};
const struct node_kind cuda_identity = {.forward = copy};
