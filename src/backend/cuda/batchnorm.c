/* Batch normalisation, which updates its parameters on the way back. */
#include "backend/cuda/network.h"

static size_t configure(const struct backend *backend, struct node *node)
{
    (void)backend;
    return batchnorm_scratch(&node->op);
}

static int prepare(struct backend *backend, struct node *node)
{
    size_t offset = node->stage->layer->parameters[RUNNING_MEAN].offset;
    node->op.statistics = backend->statistics + (offset - backend->model->trained_count);
    return 0;
}

static int forward(const struct launch *launch)
{
    batchnorm_forward(&launch->queue, &launch->backend->parameters, &launch->op, launch->training);
    return 0;
}

static int backward(const struct launch *launch, const struct gradient_sink *sink)
{
    batchnorm_backward(&launch->queue, &launch->backend->parameters, &launch->op, sink);
    return 0;
}

const struct node_kind cuda_batchnorm = {configure, prepare, forward, backward, NULL};
