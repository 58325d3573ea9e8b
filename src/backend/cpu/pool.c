/*
 * Pooling on its own, and the identity, which is there for its epilogue. Threads take whole rows.
 */
#include <string.h>

#include "backend/cpu/network.h"

struct image_pooling pooling_of(const struct stage *stage, const struct layer *layer)
{
    return (struct image_pooling){
        .window = layer->window,
        .height = stage->input.height,
        .width = stage->input.width,
        .channels = stage->input.channels,
        .pooled_height = stage->output.height,
        .pooled_width = stage->output.width,
        .averages = layer->type != &maxpool_layer,
    };
}

static void create(struct backend *backend, struct node *node)
{
    struct image_pooling pooling = pooling_of(node->stage, node->stage->layer);
    node->own = arena_allocate(&backend->arena, backend->setup.batch, argmax_bytes(&pooling));
}

static void forward(const struct worker *worker, struct node *node)
{
    struct image_pooling pooling = pooling_of(node->stage, node->stage->layer);
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = extent_size(node->stage->output);
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        pool_image(node->outputs + row * size, (char *)node->own + row * argmax_bytes(&pooling),
                   node->inputs.values + row * node->inputs.columns, &pooling);
        finish_outputs(worker, node, row * size, size);
    }
}

static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    struct image_pooling pooling = pooling_of(node->stage, node->stage->layer);
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = node->inputs.columns;
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        unpool_image(node->gradient.values + row * node->gradient.columns,
                     (char *)node->own + row * argmax_bytes(&pooling),
                     values_of(worker->backend, route->result) + row * size, &pooling);
        finish_gradient(worker, route, row * size, size);
    }
}

static void copy(const struct worker *worker, struct node *node)
{
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = node->inputs.columns;
    for (size_t place = mine.first * size; place < (mine.first + mine.count) * size;
         place += size) {
        memcpy(node->outputs + place, node->inputs.values + place, size * sizeof(float));
        finish_outputs(worker, node, place, size);
    }
}

const struct node_kind cpu_pool = {create, forward, backward, NULL};
const struct node_kind cpu_identity = {.forward = copy};
