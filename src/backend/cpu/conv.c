/*
 * A convolution, as a product with the images' patches. Each thread takes its own images, a small
 * group at a time, so that products and pooling never leave its cache.
 *
 * With pooling, the patches are in the order of the windows: four rows of the product make one
 * pixel of the result, and the full-sized image is never stored.
 */
#include <string.h>

#include "backend/cpu/conv.h"
#include "kernels/network/cpu/windows.h"

enum { BAND_VALUES = 1 << 16, LEAST_BAND = 256, MOST_BAND = 1024 };

static size_t pool_side(const struct stage *stage)
{
    return stage->pools ? 2 : 1;
}

/* Of an image's side with its border, given how many windows there are along it. */
static size_t bordered_length(size_t length, size_t windows, struct window window)
{
    return larger(window.pad + length, (windows - 1) * window.stride + window.width);
}

static void find_corners(struct conv *conv, const struct stage *stage)
{
    size_t side = pool_side(stage), area = side * side, stride = stage->layer->window.stride;
    for (size_t row = 0; row < conv->group * conv->pixels; row++) {
        size_t pixel = row % conv->pixels / area, within = row % area;
        size_t y = (pixel / stage->output.width * side + within / side) * stride;
        size_t x = (pixel % stage->output.width * side + within % side) * stride;
        conv->corners[row] = (uint32_t)(row / conv->pixels * conv->image_size +
                                        y * conv->patch.stride + x * stage->input.channels);
    }
}

static void create_scratch(struct backend *backend, const struct node *node,
                           struct conv_scratch *scratch)
{
    const struct conv *conv = node->own;
    struct arena *arena = &backend->arena;
    size_t filters = node->weights.rows, depth = node->weights.columns, size = sizeof(float);
    size_t image_values = conv->group * conv->image_size + PATCH_SLACK;
    scratch->images = arena_allocate(arena, image_values, size);
    if (node->stage->pools)
        scratch->unpooled = arena_allocate(arena, conv->band * filters, size);
    if (backend->plan.updates)
        scratch->sums = arena_allocate(arena, filters * (depth + 1), size);
    if (passes_gradient(node))
        scratch->image_gradient = arena_allocate(arena, image_values, size);
}

/* OpenBLAS would pack each operand anew for every band. */
static const struct conv_method *method_for(const struct gemm *gemm)
{
    return gemm == blas_gemm() ? &conv_direct : &conv_im2col;
}

static void create(struct backend *backend, struct node *node)
{
    const struct stage *stage = node->stage;
    struct conv *conv = node->own = arena_allocate(&backend->arena, 1, sizeof *conv);
    if (!conv)
        return;
    prepare_products(backend, node);
    conv->forward = method_for(node->forward_gemm);
    conv->backward = backend->plan.updates ? method_for(node->backward_gemm) : conv->forward;
    struct window window = stage->layer->window;
    size_t channels = stage->input.channels;
    size_t band = smaller(larger(BAND_VALUES / node->weights.columns, LEAST_BAND), MOST_BAND);
    conv->pixels = stage->output.height * stage->output.width * pool_side(stage) * pool_side(stage);
    /* With long strides, or no padding, a few pixels may stand for large images. */
    size_t input_pixels = stage->input.height * stage->input.width;
    conv->group = larger(band / larger(conv->pixels, input_pixels / 4), 1);
    size_t rows = conv->group * conv->pixels;
    conv->band = round_up(divide_up(rows, divide_up(rows, band)), PACKED_BLOCK);
    size_t height = bordered_length(stage->input.height, stage->unpooled.height, window);
    size_t width = bordered_length(stage->input.width, stage->unpooled.width, window);
    conv->patch = (struct grid){window.height, window.width * channels, width * channels};
    conv->image_size = height * conv->patch.stride;
    conv->inside = window.pad * (conv->patch.stride + channels);
    if (stage->pools)
        conv->argmax =
            arena_allocate(&backend->arena, backend->setup.batch, extent_size(stage->output));
    conv->corners = arena_allocate(&backend->arena, rows, sizeof *conv->corners);
    conv->scratches = arena_allocate(&backend->arena, backend->threads, sizeof *conv->scratches);
    if (backend->arena.failed)
        return;
    find_corners(conv, stage);
    for (size_t member = 0; member < backend->threads; member++)
        create_scratch(backend, node, &conv->scratches[member]);
    conv->forward->create(backend, node);
    if (conv->backward != conv->forward)
        conv->backward->create(backend, node);
    need_scratch(backend, PANEL * node->weights.columns);
}

/* Copies a group's images to the inside of their borders, or back. */
static void copy_images(const struct node *node, struct range group, float *plain, float *bordered,
                        bool inwards)
{
    const struct conv *conv = node->own;
    struct extent image = node->stage->input;
    size_t width = image.width * image.channels;
    plain += group.first * extent_size(image);
    for (size_t i = 0; i < group.count; i++) {
        float *line = bordered + i * conv->image_size + conv->inside;
        for (size_t y = 0; y < image.height; y++, plain += width, line += conv->patch.stride)
            memcpy(inwards ? line : plain, inwards ? plain : line, width * sizeof *plain);
    }
}

/* Some rows of a group's product, and the place of their results among the node's outputs. */
struct band {
    struct range rows;
    size_t place;
    struct grid results;
    struct pooling pooling;
};

static struct band band_at(const struct node *node, struct range group, size_t row)
{
    const struct conv *conv = node->own;
    size_t filters = node->weights.rows, side = pool_side(node->stage), area = side * side;
    size_t count = smaller(conv->band, group.count * conv->pixels - row);
    return (struct band){
        .rows = {row, count},
        .place = (group.first * conv->pixels + row) / area * filters,
        .results = {count / area, filters, filters},
        .pooling = {count / area, area * filters, side, filters, side * filters},
    };
}

static void forward_band(const struct worker *worker, struct node *node, struct band band)
{
    const struct conv *conv = node->own;
    float *outputs = node->outputs + band.place;
    float *unpooled = node->stage->pools ? conv->scratches[worker->member].unpooled : outputs;
    conv->forward->forward(worker, node, band.rows, unpooled);
    if (node->stage->pools)
        pool_forward(outputs, conv->argmax + band.place, unpooled, band.pooling);
    add_to_rows(outputs, band.results, weights_of(worker->backend, node, BIAS));
    finish_outputs(worker, node, band.place, band.results.rows * band.results.columns);
}

static void backward_band(const struct worker *worker, struct node *node, struct band band)
{
    const struct conv *conv = node->own;
    const struct conv_scratch *scratch = &conv->scratches[worker->member];
    float *pooled = node->gradient.values + band.place;
    if (node->stage->pools)
        pool_backward(pooled, conv->argmax + band.place, scratch->unpooled, band.pooling);
    if (!is_centred(node))
        add_rows_up(scratch->sums + parameter_of(node, WEIGHT)->count, pooled, band.results);
    conv->backward->backward(worker, node, band.rows,
                             node->stage->pools ? scratch->unpooled : pooled);
}

static void for_bands(const struct worker *worker, struct node *node, struct range group,
                      void (*work)(const struct worker *, struct node *, struct band))
{
    const struct conv *conv = node->own;
    copy_images(node, group, node->inputs.values, conv->scratches[worker->member].images, true);
    for (size_t row = 0; row < group.count * conv->pixels; row += conv->band)
        work(worker, node, band_at(node, group, row));
}

/* Moves `group` on through this thread's images, from all zeros. */
static bool next_group(const struct worker *worker, const struct conv *conv, struct range *group)
{
    struct range mine = my_share(worker, worker->step->count, 1);
    group->first = group->count ? group->first + group->count : mine.first;
    group->count = smaller(conv->group, mine.first + mine.count - group->first);
    return group->count > 0;
}

static void forward(const struct worker *worker, struct node *node)
{
    const struct conv *conv = node->own;
    if (conv->forward->begin)
        conv->forward->begin(worker, node, false);
    for (struct range group = {0}; next_group(worker, conv, &group);)
        for_bands(worker, node, group, forward_band);
}

static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    const struct conv *conv = node->own;
    struct conv_scratch *scratch = &conv->scratches[worker->member];
    size_t size = node->inputs.columns;
    if (conv->backward->begin)
        conv->backward->begin(worker, node, true);
    memset(scratch->sums, 0, node->weights.rows * (node->weights.columns + 1) * sizeof(float));
    for (struct range group = {0}; next_group(worker, conv, &group);) {
        if (passes_gradient(node))
            memset(scratch->image_gradient, 0, group.count * conv->image_size * sizeof(float));
        for_bands(worker, node, group, backward_band);
        if (passes_gradient(node)) {
            copy_images(node, group, worker->backend->workspace + route->result->offset,
                        scratch->image_gradient, false);
            finish_gradient(worker, route, group.first * size, group.count * size);
        }
    }
}

/* Adds every thread's sums into the first thread's. */
static const float *total_of(const struct worker *worker, const struct conv *conv, size_t first,
                             size_t count)
{
    float *total = conv->scratches[0].sums + first;
    for (size_t member = 1; member < worker->backend->threads; member++)
        add_rows_up(total, conv->scratches[member].sums + first, flat_grid(count));
    return total;
}

static void update_rows(const struct worker *worker, struct node *node, struct tile tile)
{
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        size_t first = row * node->weights.columns + tile.column;
        update_parameter(worker, parameter_of(node, WEIGHT), first, flat_grid(tile.columns),
                         total_of(worker, node->own, first, tile.columns));
    }
}

/* The same from transposed sums, a panel of filters at a time. */
static void update_panels(const struct worker *worker, struct node *node, struct tile tile)
{
    size_t filters = node->weights.rows, depth = node->weights.columns;
    for (size_t row = tile.row; row < tile.row + tile.rows; row += PANEL) {
        struct grid grid = {smaller(PANEL, tile.row + tile.rows - row), tile.columns, depth};
        for (size_t i = 0; i < grid.columns; i++) {
            const float *total =
                total_of(worker, node->own, (tile.column + i) * filters + row, grid.rows);
            for (size_t r = 0; r < grid.rows; r++)
                worker->scratch[r * grid.columns + i] = total[r];
        }
        update_parameter(worker, parameter_of(node, WEIGHT), row * depth + tile.column, grid,
                         worker->scratch);
    }
}

static void update_node(const struct worker *worker, struct node *node)
{
    const struct conv *conv = node->own;
    struct tile tile = my_tile(worker, &node->weights);
    (conv->backward->transposes ? update_panels : update_rows)(worker, node, tile);
    pack(&node->weights, tile);
    struct range mine = my_share(worker, node->weights.rows, LANES);
    update_parameter(
        worker, parameter_of(node, BIAS), mine.first, flat_grid(mine.count),
        total_of(worker, conv, parameter_of(node, WEIGHT)->count + mine.first, mine.count));
}

const struct node_kind cpu_conv = {create, forward, backward, update_node};
