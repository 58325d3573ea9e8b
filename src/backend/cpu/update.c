/* The two ways to update: as each gradient is made, or once all have been stored. */
#include <string.h>

#include "backend/cpu/network.h"

static void optimize(const struct worker *worker, const struct parameter *parameter, size_t first,
                     struct grid grid, const float *gradient, float factor)
{
    const struct model *model = worker->backend->model;
    size_t place = parameter->offset + first;
    struct optimizer_state state = {model->weights + place, model->moments + place, NULL};
    if (model_uses_adamw(model))
        state.squares = state.means + model->trained_count;
    struct update settings =
        update_under(worker->step->update, rule_of(worker->backend, parameter));
    if (parameter->role == PARAMETER_EMBEDDING)
        settings = embedding_update(settings, model_uses_adamw(model));
    (parameter->role == PARAMETER_EMBEDDING ? update_used_weights : update_weights)(
        settings, state, grid, gradient, grid.columns, factor);
}

void update_parameter(const struct worker *worker, const struct parameter *parameter, size_t first,
                      struct grid grid, const float *gradient)
{
    float *stored = worker->backend->gradients;
    if (parameter->frozen)
        return;
    if (worker->backend->plan.updates == UPDATE_FUSED) {
        optimize(worker, parameter, first, grid, gradient, 1);
        return;
    }
    for (size_t r = 0; r < grid.rows; r++)
        memcpy(stored + parameter->offset + first + r * grid.stride, gradient + r * grid.columns,
               grid.columns * sizeof *gradient);
}

void sum_bias_gradient(const struct worker *worker, const struct node *node, float *sums)
{
    size_t filters = node->stage->output.channels, size = node->gradient.columns;
    struct range mine = my_share(worker, worker->step->count, 1);
    memset(sums, 0, filters * sizeof *sums);
    if (!is_centred(node))
        add_rows_up(sums, node->gradient.values + mine.first * size,
                    (struct grid){mine.count * size / filters, filters, filters});
}

void update_summed_bias(const struct worker *worker, const struct node *node, float *sums,
                        size_t stride)
{
    struct range mine = my_share(worker, node->stage->output.channels, LANES);
    float *total = sums + mine.first;
    add_rows_up(total, total + stride,
                (struct grid){worker->backend->threads - 1, mine.count, stride});
    update_parameter(worker, parameter_of(node, BIAS), mine.first, flat_grid(mine.count), total);
}

double squares_together(const struct worker *worker, const float *values, size_t count)
{
    const struct backend *backend = worker->backend;
    struct range mine = my_share(worker, count, LANES);
    backend->squares[worker->member] = sum_of_squares(values + mine.first, mine.count);
    barrier(worker);
    double squares = 0;
    for (size_t member = 0; member < backend->threads; member++)
        squares += backend->squares[member];
    barrier(worker);
    return squares;
}

void update_stored(const struct worker *worker)
{
    const struct backend *backend = worker->backend;
    const struct model *model = backend->model;
    float limit = backend->setup.clip, factor = 1;
    if (limit > 0)
        factor =
            clip_factor(squares_together(worker, backend->gradients, model->trained_count), limit);
    for (size_t i = 0; i < model->parameter_count; i++) {
        const struct parameter *parameter = &model->parameters[i];
        enum rule_kind kind = backend->plan.rules[i].kind;
        if (kind == RULE_ORTHOGONAL)
            update_by_muon(worker, parameter, factor);
        if (kind == RULE_ORTHOGONAL || kind == RULE_FROZEN)
            continue;
        struct range mine = my_share(worker, parameter->count, LANES);
        float *gradient = backend->gradients + parameter->offset + mine.first;
        optimize(worker, parameter, mine.first, flat_grid(mine.count), gradient, factor);
        if (parameter->role == PARAMETER_EMBEDDING) /* the next step writes only what it uses */
            memset(gradient, 0, mine.count * sizeof *gradient);
    }
}
