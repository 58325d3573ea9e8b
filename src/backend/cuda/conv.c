/* A convolution, by our own tiled products, which serve the smaller dense stages too. */
#include "backend/cuda/network.h"

bool wants_patches(const struct stage *stage)
{
    return stage->kind == STAGE_CONV && stage->source->kind == STAGE_GATHER &&
           stage->source->readers == 1 && stage->input.channels <= VEC8 / 2 &&
           window_taps(stage->layer->window) > 1;
}

void multiply_rows(const struct queue *queue, struct op *op, size_t values)
{
    op->input = vector_layout(values);
    op->window = (struct window){1, 1, 1, 0};
    op->convolves = true;
    gemm_choose_tiles(queue, op);
}

static size_t configure(const struct backend *backend, struct node *node)
{
    struct queue queue = queue_of(backend, node, 0);
    struct op *op = &node->op;
    op->convolves = true;
    if ((node->takes_patches = wants_patches(node->stage))) {
        uint32_t values = window_taps(op->window) * node->stage->input.channels;
        node->weight_run = op->input = (struct layout){op->unpooled.height, op->unpooled.width,
                                                       values, round_up(values, VEC8)};
        op->window = (struct window){1, 1, 1, 0};
    }
    gemm_choose_tiles(&queue, op);
    return gemm_scratch(&queue, op);
}

static int forward(const struct launch *launch)
{
    const struct node *node = launch->node;
    struct extent image = node->stage->input;
    if (node->takes_patches)
        take_patches(&launch->queue, launch->sources,
                     (struct layout){image.height, image.width, image.channels,
                                     round_up(extent_size(image), VEC8)},
                     node->stage->layer->window, &launch->op);
    return product_forward(launch);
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

const struct node_kind cuda_conv = {configure, NULL, forward, product_backward, product_update};
