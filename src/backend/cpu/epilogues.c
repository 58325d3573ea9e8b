/* What every kind of node does with a result, forwards and backwards, while it is in cache. */
#include <string.h>

#include "backend/cpu/network.h"

void finish_outputs(const struct worker *worker, struct node *node, size_t place, size_t count)
{
    struct activation activation = node->stage->activation;
    if (activation.sum == SUM_FIRST)
        add_rows_up(node->outputs + place, node->addend + place, flat_grid(count));
    activation_forward(activation, worker->step, node->outputs, node->slopes, place, count);
    if (activation.sum == SUM_LAST)
        add_rows_up(node->outputs + place, node->addend + place, flat_grid(count));
    if (node->sums_for && worker->step->training)
        batchnorm_sum(worker, node->sums_for, false, place, count);
}

void finish_gradient(const struct worker *worker, const struct route *route, size_t place,
                     size_t count)
{
    const struct backend *backend = worker->backend;
    const struct stage *stage = route->to;
    float *gradient = values_of(backend, route->result);
    if (route->partial)
        add_rows_up(gradient + place, values_of(backend, route->partial) + place, flat_grid(count));
    if (!route->completes)
        return;
    if (stage->output_gradient)
        memcpy(values_of(backend, stage->output_gradient) + place, gradient + place,
               count * sizeof *gradient);
    activation_backward(stage->activation, worker->step, gradient,
                        values_of(backend, stage->preactivation), place, count);
    if (node_of(backend, stage)->gradient_comes_summed)
        batchnorm_sum(worker, node_of(backend, stage), true, place, count);
}
