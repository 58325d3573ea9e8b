/*
 * The stages that read an item's rows together, but keep no state. A tdnn is a dense stage on
 * patches: each output row's taps, end to end.
 */
#include <string.h>

#include "backend/cpu/network.h"

static void create(struct backend *backend, struct node *node)
{
    node->inputs.columns *= node->stage->layer->time_window.taps;
    size_t size = backend->setup.batch * node->inputs.columns;
    node->inputs.values = arena_allocate(&backend->arena, size, sizeof(float));
    linear_create(backend, node);
    if (passes_gradient(node))
        need_shared(backend, size);
}

static void take_patches(const struct worker *worker, const struct node *node)
{
    const struct node *source = node_of(worker->backend, node->stage->source);
    const uint32_t *from = source->timeline->starts;
    struct time_window window = node->stage->layer->time_window;
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t channels = extent_size(node->stage->input), item = 0;
    float *to = node->inputs.values + mine.first * node->inputs.columns;
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        size_t time =
            place_in_item(node->timeline->starts, &item, row) * window.stride - window.pad;
        for (size_t tap = 0; tap < window.taps; tap++, time += window.dilation, to += channels) {
            if (time < from[item + 1] - from[item])
                memcpy(to, source->outputs + (from[item] + time) * channels, channels * sizeof *to);
            else
                memset(to, 0, channels * sizeof *to);
        }
    }
    barrier(worker);
}

static void forward(const struct worker *worker, struct node *node)
{
    take_patches(worker, node);
    linear_forward(worker, node, NULL);
}

/* Each input row gathers the gradients of the taps that read it. */
static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    const float *of_patches = worker->backend->shared;
    linear_backward(worker, node, route, worker->backend->shared);
    if (!route->to)
        return;
    barrier(worker);
    const struct timeline *input = node_of(worker->backend, route->to)->timeline;
    const uint32_t *starts = node->timeline->starts;
    struct time_window window = node->stage->layer->time_window;
    struct range mine = my_share(worker, input->step.count, 1);
    size_t channels = extent_size(node->stage->input), item = 0;
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        float *sum = values_of(worker->backend, route->result) + row * channels;
        size_t time = place_in_item(input->starts, &item, row) + window.pad;
        memset(sum, 0, channels * sizeof *sum);
        for (size_t tap = 0; tap < window.taps && tap * window.dilation <= time; tap++) {
            size_t reach = time - tap * window.dilation,
                   reader = starts[item] + reach / window.stride;
            if (reach % window.stride == 0 && reader < starts[item + 1])
                add_rows_up(sum, of_patches + (reader * window.taps + tap) * channels,
                            flat_grid(channels));
        }
        finish_gradient(worker, route, row * channels, channels);
    }
}

static void pool_forward_in_time(const struct worker *worker, struct node *node)
{
    const uint32_t *starts = node_of(worker->backend, node->stage->source)->timeline->starts;
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = node->inputs.columns;
    for (size_t item = mine.first; item < mine.first + mine.count; item++) {
        struct grid rows = {starts[item + 1] - starts[item], size, size};
        float *mean = memset(node->outputs + item * size, 0, size * sizeof *mean);
        add_rows_up(mean, node->inputs.values + starts[item] * size, rows);
        for (size_t i = 0; i < size; i++)
            mean[i] /= (float)rows.rows;
        finish_outputs(worker, node, item * size, size);
    }
}

static void pool_backward_in_time(const struct worker *worker, struct node *node,
                                  const struct route *route)
{
    const uint32_t *starts = node_of(worker->backend, route->to)->timeline->starts;
    float *result = values_of(worker->backend, route->result);
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = node->inputs.columns;
    for (size_t item = mine.first; item < mine.first + mine.count; item++) {
        float share = 1 / (float)(starts[item + 1] - starts[item]);
        for (size_t row = starts[item]; row < starts[item + 1]; row++) {
            for (size_t i = 0; i < size; i++)
                result[row * size + i] = share * node->gradient.values[item * size + i];
            finish_gradient(worker, route, row * size, size);
        }
    }
}

const struct node_kind cpu_tdnn = {create, forward, backward, linear_update};
const struct node_kind cpu_timepool = {NULL, pool_forward_in_time, pool_backward_in_time, NULL};
