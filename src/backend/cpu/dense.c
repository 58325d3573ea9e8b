/*
 * A dense stage. Each thread owns a tile of each product's result, the weight gradient's too, so
 * no partial sums are ever added up, and a patch of weights is updated while its gradient is hot.
 */
#include <string.h>

#include "backend/cpu/network.h"

void linear_create(struct backend *backend, struct node *node)
{
    prepare_products(backend, node);
    add_copies(backend, node, &node->inputs);
    add_copies(backend, node, &node->gradient);
}

static void create(struct backend *backend, struct node *node)
{
    linear_create(backend, node);
    struct node *source = node_of(backend, node->stage->source);
    if (source->kind == &cpu_dense && !source->packs_for) {
        source->packs_for = node;
        node->inputs_come_packed = true;
        source->gradient_comes_packed = source->stage->completed_by == node->stage;
    }
}

/* Moves `patch` on through `tile`, from all zeros. False once the tile is covered. */
static bool next_patch(const struct gemm *gemm, struct tile tile, struct tile *patch)
{
    size_t row_end = tile.row + tile.rows, column_end = tile.column + tile.columns;
    if (patch->rows == 0)
        *patch = (struct tile){.row = tile.row, .column = tile.column};
    else if ((patch->column += patch->columns) == column_end)
        *patch = (struct tile){.row = patch->row + patch->rows, .column = tile.column};
    patch->rows = smaller(gemm->patch_rows, row_end - patch->row);
    patch->columns = smaller(gemm->patch_columns, column_end - patch->column);
    return patch->rows && patch->columns;
}

/*
 * Into the thread's scratch. Its rows in the result lie beside another thread's, whose prefetcher
 * would steal their lines between one pass over them and the next.
 */
static void multiply(const struct worker *worker, const struct gemm *gemm,
                     const struct matrix *left, const struct matrix *right, size_t depth,
                     struct tile patch)
{
    gemm->multiply(
        &(struct product){left, right, depth, patch, worker->scratch, patch.columns, false});
}

void linear_forward(const struct worker *worker, struct node *node, float *raw)
{
    const struct backend *backend = worker->backend;
    const float *bias = weights_of(backend, node, BIAS);
    size_t width = node->weights.rows;
    if (!node->inputs_come_packed)
        pack_together(worker, &node->inputs);
    struct tile tile = my_tile(worker, &node->gradient); /* shaped as the outputs are */
    for (struct tile patch = {0}; next_patch(node->forward_gemm, tile, &patch);) {
        multiply(worker, node->forward_gemm, &node->inputs, &node->weights, node->inputs.columns,
                 patch);
        for (size_t r = 0; r < patch.rows; r++) {
            size_t place = (patch.row + r) * width + patch.column;
            add_rows((raw ? raw : node->outputs) + place, worker->scratch + r * patch.columns,
                     bias + patch.column, patch.columns);
            if (!raw)
                finish_outputs(worker, node, place, patch.columns);
        }
        if (node->packs_for)
            pack(&node->packs_for->inputs, patch);
    }
}

void linear_backward(const struct worker *worker, struct node *node, const struct route *route,
                     float *raw)
{
    size_t width = node->inputs.columns;
    if (!node->gradient_comes_packed)
        pack_together(worker, &node->gradient);
    if (!route->to)
        return;
    const struct node *source = node_of(worker->backend, route->to);
    float *result = raw ? raw : values_of(worker->backend, route->result);
    struct tile tile = my_tile(worker, &node->inputs);
    for (struct tile patch = {0}; next_patch(node->backward_gemm, tile, &patch);) {
        multiply(worker, node->backward_gemm, &node->gradient, &node->weights, node->weights.rows,
                 patch);
        for (size_t r = 0; r < patch.rows; r++) {
            size_t place = (patch.row + r) * width + patch.column;
            memcpy(result + place, worker->scratch + r * patch.columns,
                   patch.columns * sizeof(float));
            if (!raw)
                finish_gradient(worker, route, place, patch.columns);
        }
        if (route->completes && source->gradient_comes_packed)
            pack(&source->gradient, patch);
    }
}

void update_bias(const struct worker *worker, const struct parameter *bias,
                 const struct matrix *gradient)
{
    struct range mine = my_share(worker, gradient->columns, LANES);
    for (size_t first = mine.first, end = first + mine.count, count; first < end; first += count) {
        count = smaller(end - first, worker->backend->scratch_size);
        memset(worker->scratch, 0, count * sizeof *worker->scratch);
        add_rows_up(worker->scratch, gradient->values + first,
                    (struct grid){worker->step->count, count, gradient->columns});
        update_parameter(worker, bias, first, flat_grid(count), worker->scratch);
    }
}

void linear_update(const struct worker *worker, struct node *node)
{
    size_t width = node->weights.columns;
    struct tile tile = my_tile(worker, &node->weights);
    for (struct tile patch = {0}; next_patch(node->backward_gemm, tile, &patch);) {
        multiply(worker, node->backward_gemm, &node->gradient, &node->inputs, worker->step->count,
                 patch);
        for (size_t top = 0; top < patch.rows; top += PACKED_BLOCK) {
            struct tile band = {patch.row + top, smaller(patch.rows - top, PACKED_BLOCK),
                                patch.column, patch.columns};
            update_parameter(worker, parameter_of(node, WEIGHT), band.row * width + band.column,
                             (struct grid){band.rows, band.columns, width},
                             worker->scratch + top * band.columns);
            if (worker->backend->plan.updates == UPDATE_FUSED)
                pack(&node->weights, band);
        }
    }
    update_bias(worker, parameter_of(node, BIAS), &node->gradient);
}

static void forward(const struct worker *worker, struct node *node)
{
    linear_forward(worker, node, NULL);
}

static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    linear_backward(worker, node, route, NULL);
}

const struct node_kind cpu_dense = {create, forward, backward, linear_update};
