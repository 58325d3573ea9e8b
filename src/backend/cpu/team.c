/* What all kinds of node share: cutting work into tiles, packing, tails, and learning. */
#include "backend/cpu/network.h"

#include <string.h>

struct tile my_tile(const struct worker *worker, size_t rows, size_t columns)
{
    size_t threads = worker->backend->threads, best_down = 1, best_cost = SIZE_MAX;
    for (size_t down = 1; down <= threads; down++) {
        size_t height = round_up(divide_up(rows, down), PACKED_BLOCK);
        size_t width = round_up(divide_up(columns, threads / down), PACKED_BLOCK);
        /* The arithmetic goes by a tile's area, and the operands to fetch by its sides. */
        size_t cost = height * width + PACKED_BLOCK * (height + width);
        if (cost < best_cost) {
            best_cost = cost;
            best_down = down;
        }
    }
    size_t across = threads / best_down;
    if (worker->member >= best_down * across)
        return (struct tile){0};
    struct range down = share_of(rows, PACKED_BLOCK, worker->member / across, best_down);
    struct range along = share_of(columns, PACKED_BLOCK, worker->member % across, across);
    return (struct tile){down.first, down.count, along.first, along.count};
}

void add_copies(struct backend *backend, struct matrix *matrix, bool along, bool across)
{
    size_t count = round_up(matrix->rows, PACKED_BLOCK) * round_up(matrix->columns, PACKED_BLOCK);
    size_t size = backend->multiplier->packed_size;
    matrix->along = size && along ? arena_allocate(&backend->arena, count, size) : NULL;
    matrix->across = size && across ? arena_allocate(&backend->arena, count, size) : NULL;
}

void pack(const struct worker *worker, const struct matrix *matrix, struct tile tile)
{
    if (matrix->along || matrix->across)
        worker->backend->multiplier->pack(matrix, tile);
}

void pack_together(const struct worker *worker, const struct matrix *matrix, size_t rows)
{
    if (matrix->along || matrix->across) {
        pack(worker, matrix, my_tile(worker, rows, matrix->columns));
        meet(worker);
    }
}

void finish_outputs(const struct worker *worker, struct node *node, size_t place, struct grid grid)
{
    tail_forward(node->stage->tail, worker->step, node->outputs, node->before, place, grid);
}

void finish_gradient(const struct worker *worker, struct node *node, size_t place, struct grid grid)
{
    tail_backward(node->stage->tail, worker->step, node->gradient.values, node->before, place,
                  grid);
}

static void update(const struct worker *worker, size_t place, struct grid grid,
                   const float *gradient, float factor)
{
    const struct model *model = worker->backend->model;
    struct learners learners = {model->weights + place, model->moments + place, NULL};
    if (model->optimizer == OPTIMIZER_ADAMW)
        learners.squares = learners.means + model->trained_count;
    struct update settings = worker->step->update;
    if (place >= model->matrix_count)
        settings.decay = 0;
    update_weights(settings, learners, grid, gradient, grid.columns, factor);
}

void learn(const struct worker *worker, size_t place, struct grid grid, const float *gradient)
{
    float *stored = worker->backend->gradients;
    if (!stored)
        update(worker, place, grid, gradient, 1);
    for (size_t r = 0; stored && r < grid.rows; r++)
        memcpy(stored + place + r * grid.stride, gradient + r * grid.columns,
               grid.columns * sizeof *gradient);
}

void learn_clipped(const struct worker *worker)
{
    const struct backend *backend = worker->backend;
    const struct model *model = backend->model;
    struct range mine = my_share(worker, model->trained_count, LANES);
    backend->squares[worker->member] = sum_of_squares(backend->gradients + mine.first, mine.count);
    meet(worker);

    double squares = 0;
    for (size_t member = 0; member < backend->threads; member++)
        squares += backend->squares[member];
    float factor = clip_factor(squares, backend->setup.clip);
    size_t end = mine.first + mine.count;
    size_t border = smaller(larger(model->matrix_count, mine.first), end);
    update(worker, mine.first, flat_grid(border - mine.first), backend->gradients + mine.first,
           factor);
    update(worker, border, flat_grid(end - border), backend->gradients + border, factor);
}
