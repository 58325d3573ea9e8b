/* What all kinds of node share: cutting work into tiles, packing, activations, and learning. */
#include "backend/cpu/network.h"

#include <string.h>

struct tile my_tile(const struct worker *worker, const struct matrix *matrix)
{
    bool weights = matrix->role == ROLE_WEIGHTS;
    size_t rows = weights ? matrix->rows : worker->step->count, columns = matrix->columns;
    size_t threads = worker->backend->threads, best_down = 1, best_cost = SIZE_MAX;
    for (size_t down = 1; down <= threads; down++) {
        size_t height = whole_blocks(divide_up(rows, down));
        size_t width = whole_blocks(divide_up(columns, threads / down));
        /*
         * The arithmetic goes by a tile's area, and the operands to fetch by its sides. But a
         * thread that has the same units in every product finds their weights in its own cache.
         */
        bool by_units = down == (weights ? threads : 1);
        size_t cost = height * width + (by_units ? 0 : PACKED_BLOCK * (height + width));
        if (cost < best_cost) {
            best_cost = cost;
            best_down = down;
        }
    }
    size_t sideways = threads / best_down;
    if (worker->member >= best_down * sideways)
        return (struct tile){0};
    struct range down = share_of(rows, PACKED_BLOCK, worker->member / sideways, best_down);
    struct range right = share_of(columns, PACKED_BLOCK, worker->member % sideways, sideways);
    return (struct tile){down.first, down.count, right.first, right.count};
}

static void *copy_for(struct backend *backend, const struct matrix *matrix, const struct gemm *gemm,
                      bool plain)
{
    size_t size = !gemm ? 0 : is_on_left(matrix->role, plain) ? gemm->left_size : gemm->right_size;
    size_t count = whole_blocks(matrix->rows) * whole_blocks(matrix->columns);
    return size ? arena_allocate(&backend->arena, count, size) : NULL;
}

void add_copies(struct backend *backend, const struct node *node, struct matrix *matrix)
{
    const struct gemm *learning = is_trainable(backend) ? node->backward_gemm : NULL;
    const struct gemm *passing = node->passes_gradient ? node->backward_gemm : NULL;
    matrix->plain_for = matrix->role == ROLE_GRADIENT ? passing : node->forward_gemm;
    matrix->transposed_for = matrix->role == ROLE_WEIGHTS ? passing : learning;
    matrix->plain = copy_for(backend, matrix, matrix->plain_for, true);
    matrix->transposed = copy_for(backend, matrix, matrix->transposed_for, false);
}

/* A matrix that has both copies has them for one GEMM, which makes them in one pass. */
void pack(const struct matrix *matrix, struct tile tile)
{
    if (matrix->plain || matrix->transposed)
        (matrix->plain ? matrix->plain_for : matrix->transposed_for)->pack(matrix, tile);
}

void pack_together(const struct worker *worker, const struct matrix *matrix)
{
    if (matrix->plain || matrix->transposed) {
        pack(matrix, my_tile(worker, matrix));
        barrier(worker);
    }
}

void finish_outputs(const struct worker *worker, struct node *node, size_t place, size_t count)
{
    activation_forward(node->stage->activation, worker->step, node->outputs, node->preactivation,
                       place, count);
}

void finish_gradient(const struct worker *worker, struct node *node, size_t place, size_t count)
{
    activation_backward(node->stage->activation, worker->step, node->gradient.values,
                        node->preactivation, place, count);
}

static void optimize(const struct worker *worker, const struct parameter *parameter, size_t first,
                     struct grid grid, const float *gradient, float factor)
{
    const struct model *model = worker->backend->model;
    size_t place = parameter->offset + first;
    struct optimizer_state state = {model->weights + place, model->moments + place, NULL};
    if (model->optimizer == OPTIMIZER_ADAMW)
        state.squares = state.means + model->trained_count;
    struct update settings = worker->step->update;
    if (parameter->role != PARAMETER_MATRIX)
        settings.decay = 0;
    update_weights(settings, state, grid, gradient, grid.columns, factor);
}

void update_parameter(const struct worker *worker, const struct parameter *parameter, size_t first,
                      struct grid grid, const float *gradient)
{
    float *stored = worker->backend->gradients;
    if (!stored)
        optimize(worker, parameter, first, grid, gradient, 1);
    for (size_t r = 0; stored && r < grid.rows; r++)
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
        if (is_trained(parameter))
            optimize(worker, parameter, mine.first, flat_grid(mine.count),
                     worker->backend->gradients + parameter->offset + mine.first, factor);
    }
}
