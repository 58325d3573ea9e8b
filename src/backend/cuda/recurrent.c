/*
 * A GRU or an LSTM. The inputs' products are made for all rows at once, and so is the gradient of
 * the state's weights. For that, each direction has rows of its own, with zeros for the other's
 * gates.
 */
#include "backend/cuda/network.h"

enum { ALIGNMENT = 64 }; /* in floats */

/* The rows of both directions, end to end. */
static struct queue state_queue(const struct recurrent *own, struct queue queue)
{
    queue.rows *= own->cells.directions;
    return queue;
}

/* Until the node has its scratch, this only counts. */
static void *take(const struct node *node, size_t *used, size_t count, size_t size)
{
    size_t first = *used;
    *used += round_up(divide_up(count * size, sizeof(float)), ALIGNMENT);
    return node->op.scratch ? node->op.scratch + first : NULL;
}

static void take_for_product(const struct node *node, size_t *used, const struct queue *queue,
                             struct op *op)
{
    op->scratch = take(node, used, gemm_scratch(queue, op), sizeof(float));
    op->weight_partials =
        take(node, used, node->stage->learns ? gemm_weight_partials(queue, op) : 0, sizeof(float));
}

static size_t share_out_scratch(const struct backend *backend, struct node *node)
{
    struct recurrent *own = &node->recurrent;
    struct recurrent_op *cells = &own->cells;
    struct queue queue = queue_of(backend, node, 0), of_states = state_queue(own, queue);
    size_t used = 0, size = value_size(backend), rows = queue.rows;
    size_t kept = node->stage->needs_gradient ? rows : 0;
    cells->sums = take(node, &used, rows * cells->gate_pitch, size);
    cells->states = take(node, &used, rows * cells->state_pitch, size);
    cells->opened = take(node, &used, kept * cells->state_pitch, 4 * sizeof(float));
    cells->cells_before = take(node, &used, kept * cells->state_pitch, sizeof(float));
    cells->states_before =
        take(node, &used, kept * cells->directions * own->from_states.input.pitch, size);
    cells->state_gradient = take(node, &used, kept * cells->directions * cells->gate_pitch, size);
    take_for_product(node, &used, &queue, &own->from_inputs);
    take_for_product(node, &used, &of_states, &own->from_states);
    return used;
}

static size_t configure(const struct backend *backend, struct node *node)
{
    struct recurrent *own = &node->recurrent;
    struct recurrence size = recurrence_of(node->stage->layer);
    struct layout gates = vector_layout(size.directions * size.gates * size.units);
    own->cells = (struct recurrent_op){size.units, size.gates, size.directions, gates.pitch,
                                       .state_pitch = node->op.output.pitch};
    own->from_inputs = own->from_states = (struct op){.unpooled = gates, .output = gates};
    struct queue queue = queue_of(backend, node, 0), of_states = state_queue(own, queue);
    multiply_rows(&queue, &own->from_inputs, layout_size(node->op.input));
    multiply_rows(&of_states, &own->from_states, round_up(size.units, VEC8));
    node->widest_row = size.directions * gates.pitch;
    return share_out_scratch(backend, node);
}

static int prepare(struct backend *backend, struct node *node)
{
    struct recurrent *own = &node->recurrent;
    const struct placement *placements = placements_of(backend, node->stage->layer);
    share_out_scratch(backend, node);
    own->cells.gradient = node->op.gradient;
    own->from_inputs.weight = node->op.weight;
    own->from_inputs.bias = node->op.bias;
    own->from_inputs.outputs = own->from_inputs.preactivation = own->from_inputs.gradient =
        own->cells.sums;
    own->from_states.weight = own->cells.state_weight = placements[STATE_WEIGHT].offset;
    own->from_states.bias = own->cells.state_bias = placements[STATE_BIAS].offset;
    own->from_states.inputs = own->cells.states_before;
    own->from_states.gradient = own->cells.state_gradient;
    return 0;
}

static struct op input_product(const struct launch *launch)
{
    struct op op = launch->node->recurrent.from_inputs;
    op.inputs = launch->op.inputs;
    return op;
}

static int forward(const struct launch *launch)
{
    const struct recurrent *own = &launch->node->recurrent;
    const struct device_parameters *parameters = &launch->backend->parameters;
    struct op product = input_product(launch), finish = launch->op;
    bool returns = launch->training && launch->node->stage->needs_gradient;
    gemm_forward(&launch->queue, launch->order, parameters, &product);
    recur_over_time(&launch->queue, parameters, &own->cells,
                    returns ? RECURRENT_TRAINING : RECURRENT_INFERENCE);
    finish.inputs = own->cells.states;
    identity_forward(&launch->queue, &finish);
    return 0;
}

static int backward(const struct launch *launch, const struct gradient_sink *sink)
{
    const struct device_parameters *parameters = &launch->backend->parameters;
    struct op product = input_product(launch);
    recur_over_time(&launch->queue, parameters, &launch->node->recurrent.cells, RECURRENT_BACKWARD);
    if (sink)
        gemm_backward(&launch->queue, ORDER_AFTER, parameters, &product, sink);
    return 0;
}

static void update(const struct launch *launch)
{
    const struct recurrent *own = &launch->node->recurrent;
    const struct device_parameters *parameters = &launch->backend->parameters;
    struct op product = input_product(launch);
    struct queue of_states = state_queue(own, launch->queue);
    gemm_update_weights(&launch->queue, launch->order, parameters, &product);
    gemm_update_weights(&of_states, ORDER_AFTER, parameters, &own->from_states);
}

const struct node_kind cuda_recurrent = {configure, prepare, forward, backward, update};
