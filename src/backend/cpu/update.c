/* The two ways to update: as each gradient is made, or once all have been stored. */
#include <string.h>

#include "backend/cpu/network.h"

static void optimize(const struct worker *worker, const struct parameter *parameter, size_t first,
                     struct grid grid, const float *gradient, float factor)
{
    const struct model *model = worker->backend->model;
    size_t place = parameter->offset + first;
    struct optimizer_state state = {model->weights + place, model->moments + place, NULL};
    if (model->optimizer == OPTIMIZER_ADAMW)
        state.squares = state.means + model->trained_count;
    struct update settings = worker->step->update;
    if (section_of(parameter) != SECTION_MATRICES)
        settings.decay = 0;
    if (parameter->role == PARAMETER_EMBEDDING)
        settings = embedding_update(settings, model->optimizer == OPTIMIZER_ADAMW);
    (parameter->role == PARAMETER_EMBEDDING ? update_used_weights : update_weights)(
        settings, state, grid, gradient, grid.columns, factor);
}

void update_parameter(const struct worker *worker, const struct parameter *parameter, size_t first,
                      struct grid grid, const float *gradient)
{
    float *stored = worker->backend->gradients;
    if (worker->backend->plan.updates == UPDATE_FUSED) {
        optimize(worker, parameter, first, grid, gradient, 1);
        return;
    }
    for (size_t r = 0; r < grid.rows; r++)
        memcpy(stored + parameter->offset + first + r * grid.stride, gradient + r * grid.columns,
               grid.columns * sizeof *gradient);
}

/* What the stored gradients are to be multiplied by. */
static float clip(const struct worker *worker)
{
    const struct backend *backend = worker->backend;
    struct range mine = my_share(worker, backend->model->trained_count, LANES);
    backend->squares[worker->member] = sum_of_squares(backend->gradients + mine.first, mine.count);
    barrier(worker);

    double squares = 0;
    for (size_t member = 0; member < backend->threads; member++)
        squares += backend->squares[member];
    return clip_factor(squares, backend->setup.clip);
}

void update_stored(const struct worker *worker)
{
    const struct model *model = worker->backend->model;
    float factor = clip(worker);
    for (size_t i = 0; i < model->parameter_count; i++) {
        const struct parameter *parameter = &model->parameters[i];
        struct range mine = my_share(worker, parameter->count, LANES);
        if (!is_trained(parameter))
            continue;
        float *gradient = worker->backend->gradients + parameter->offset + mine.first;
        optimize(worker, parameter, mine.first, flat_grid(mine.count), gradient, factor);
        if (parameter->role == PARAMETER_EMBEDDING) /* the next step writes only what it uses */
            memset(gradient, 0, mine.count * sizeof *gradient);
    }
}
