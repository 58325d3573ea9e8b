/*
 * A dense stage. Each thread owns a tile of each product's result, the weight gradient's too, so
 * no partial sums are ever added up, and a patch of weights is updated while its gradient is hot.
 */
#include <string.h>

#include "backend/cpu/network.h"

static bool is_dense(const struct node *node)
{
    return node && node->stage->kind == STAGE_DENSE;
}

static void create(struct backend *backend, struct node *node)
{
    bool trainable = is_trainable(backend);
    add_copies(backend, &node->inputs, true, trainable);
    add_copies(backend, &node->weights, true, node->passes_gradient);
    add_copies(backend, &node->gradient, node->passes_gradient, trainable);
}

/* Moves `patch` on through `tile`, from all zeros. False once the tile is covered. */
static bool next_patch(const struct worker *worker, struct tile tile, struct tile *patch)
{
    const struct multiplier *multiplier = worker->backend->multiplier;
    size_t row_end = tile.row + tile.rows, column_end = tile.column + tile.columns;
    if (patch->rows == 0)
        *patch = (struct tile){.row = tile.row, .column = tile.column};
    else if ((patch->column += patch->columns) == column_end)
        *patch = (struct tile){.row = patch->row + patch->rows, .column = tile.column};
    patch->rows = smaller(multiplier->patch_rows, row_end - patch->row);
    patch->columns = smaller(multiplier->patch_columns, column_end - patch->column);
    return patch->rows && patch->columns;
}

static void forward(const struct worker *worker, struct node *node)
{
    const struct backend *backend = worker->backend;
    const float *bias = backend->model->weights + node->stage->layer->bias;
    size_t rows = worker->step->count, width = node->weights.rows;
    if (!is_dense(node->below))
        pack_together(worker, &node->inputs, rows);
    struct tile tile = my_tile(worker, rows, width);
    for (struct tile patch = {0}; next_patch(worker, tile, &patch);) {
        size_t place = patch.row * width + patch.column;
        struct grid grid = {patch.rows, patch.columns, width};
        backend->multiplier->multiply(&(struct product){&node->inputs, &node->weights,
                                                        node->inputs.columns, patch,
                                                        node->outputs + place, width, false});
        add_to_rows(node->outputs + place, grid, bias + patch.column);
        finish_outputs(worker, node, place, grid);
        if (is_dense(node->above))
            pack(worker, &node->above->inputs, patch);
    }
}

static void backward(const struct worker *worker, struct node *node)
{
    size_t rows = worker->step->count, width = node->inputs.columns;
    if (!is_dense(node->above))
        pack_together(worker, &node->gradient, rows);
    if (!node->passes_gradient)
        return;
    struct matrix *result = &node->below->gradient;
    struct tile tile = my_tile(worker, rows, width);
    for (struct tile patch = {0}; next_patch(worker, tile, &patch);) {
        size_t place = patch.row * width + patch.column;
        worker->backend->multiplier->multiply(
            &(struct product){&node->gradient, &node->weights, node->weights.rows, patch,
                              result->values + place, width, false});
        finish_gradient(worker, node->below, place,
                        (struct grid){patch.rows, patch.columns, width});
        pack(worker, result, patch);
    }
}

static void learn_bias(const struct worker *worker, struct node *node)
{
    struct range mine = my_share(worker, node->weights.rows, LANES);
    for (size_t first = mine.first, end = first + mine.count, count; first < end; first += count) {
        count = smaller(end - first, worker->backend->scratch_size);
        memset(worker->scratch, 0, count * sizeof *worker->scratch);
        add_rows_up(worker->scratch, node->gradient.values + first,
                    (struct grid){worker->step->count, count, node->gradient.columns});
        learn(worker, node->stage->layer->bias + first, flat_grid(count), worker->scratch);
    }
}

static void learn_weights(const struct worker *worker, struct node *node)
{
    size_t width = node->weights.columns;
    struct tile tile = my_tile(worker, node->weights.rows, width);
    for (struct tile patch = {0}; next_patch(worker, tile, &patch);) {
        worker->backend->multiplier->multiply(
            &(struct product){&node->gradient, &node->inputs, worker->step->count, patch,
                              worker->scratch, patch.columns, false});
        learn(worker, node->stage->layer->weight + patch.row * width + patch.column,
              (struct grid){patch.rows, patch.columns, width}, worker->scratch);
        if (!worker->backend->gradients)
            pack(worker, &node->weights, patch);
    }
    learn_bias(worker, node);
}

const struct node_kind dense_node = {create, forward, backward, learn_weights};
