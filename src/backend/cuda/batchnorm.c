/* Batch normalisation, which updates its parameters on the way back. */
#include "backend/cuda/network.h"

static size_t configure(const struct backend *backend, struct node *node)
{
    (void)backend;
    if (node->stage->pooling) {
        node->op.window = node->stage->pooling->window;
        node->op.downsamples = node->has_argmax = true;
    }
    return batchnorm_scratch(&node->op);
}

/* Asks the convolutions on either side for the sums, which they can gather as they go. */
static void delegate_sums(const struct backend *backend, struct node *node)
{
    const struct stage *stage = node->stage, *source = stage->source;
    struct op *op = &node->op, *below = &node_of(backend, source)->op;
    if (!below->output_sums.blocks && is_linear(source->activation) && !source->addend)
        op->input_sums = below->output_sums =
            (struct channel_sums){below->tiles[FORM_FORWARD].lanes, op->scratch, NULL};
    if (stage->completed_by && stage->completed_by->kind == STAGE_CONV &&
        source->kind != STAGE_GATHER)
        op->gradient_sums = (struct channel_sums){
            node_of(backend, stage->completed_by)->op.tiles[FORM_INPUT_GRADIENT].lanes, op->scratch,
            op->downsamples ? op->picked : below->outputs};
}

static int prepare(struct backend *backend, struct node *node)
{
    size_t offset = node->stage->layer->parameters[RUNNING_MEAN].offset;
    node->op.statistics = backend->statistics + (offset - backend->model->trained_count);
    if (node->stage->learns)
        delegate_sums(backend, node);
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
