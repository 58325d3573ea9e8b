/* Max pooling on its own, and with a window of one pixel, a activation on its own. */
#include <string.h>

#include "backend/cpu/network.h"
#include "kernels/network/cpu/windows.h"

/* Pools one of the batch's rows forwards, or its gradient backwards. */
static void pool_row(struct node *node, size_t row, bool forwards)
{
    struct extent input = node->stage->input, output = node->stage->output;
    size_t window = node->stage->window, line = input.width * input.channels;
    float *whole =
        (forwards ? node->inputs.values : node->below->gradient.values) + row * extent_size(input);
    float *pooled = (forwards ? node->outputs : node->gradient.values) + row * extent_size(output);
    if (window == 1) {
        memcpy(forwards ? pooled : whole, forwards ? whole : pooled,
               extent_size(input) * sizeof *whole);
        return;
    }
    uint8_t *argmax = node->argmax + row * extent_size(output);
    struct pooling pooling = {output.width, window * input.channels, window, input.channels, line};
    for (size_t y = 0, at = 0; y < output.height; y++, at += output.width * output.channels) {
        if (forwards)
            pool_forward(pooled + at, argmax + at, whole + y * window * line, pooling);
        else
            pool_backward(pooled + at, argmax + at, whole + y * window * line, pooling);
    }
}

static void forward(const struct worker *worker, struct node *node)
{
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = extent_size(node->stage->output);
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        pool_row(node, row, true);
        finish_outputs(worker, node, row * size, size);
    }
}

/* Pixels that no window covers keep the gradient of zero that they began with. */
static void backward(const struct worker *worker, struct node *node)
{
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = extent_size(node->stage->input);
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        pool_row(node, row, false);
        finish_gradient(worker, node->below, row * size, size);
    }
}

const struct node_kind pool_node = {.forward = forward, .backward = backward};
