/*
 * A convolution, as a product with the images' patches. Each thread takes its own images, a small
 * group at a time, so that patches, products and pooling never leave its cache.
 *
 * With pooling, the patches are in the order of the windows: four rows of the product make one
 * pixel of the result, and the full-sized image is never stored.
 */
#include <string.h>

#include "backend/cpu/network.h"
#include "kernels/network/cpu/windows.h"

enum { BAND_VALUES = 1 << 16, LEAST_BAND = 256, MOST_BAND = 1024 };

/* What each thread works in. */
struct conv_scratch {
    float *images, *image_gradient;  /* a group's, with their borders */
    struct matrix patches, gradient; /* a band's */
    float *sums; /* of the weights' gradient and then the bias's, over this thread's images */
};

struct conv {
    size_t pixels;      /* rows of the product, for one image */
    size_t group, band; /* images, and rows of the product, that are taken at once */
    size_t image_size;  /* with its border */
    size_t inside;      /* where the image proper begins in that */
    struct grid patch;
    uint32_t *corners; /* of a group's patches */
    uint8_t *argmax;   /* of the pooling */
    struct conv_scratch *scratches;
};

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
    scratch->patches =
        (struct matrix){ROLE_INPUTS, conv->band, depth,
                        .values = arena_allocate(arena, conv->band * depth + PATCH_SLACK, size)};
    scratch->gradient =
        (struct matrix){ROLE_GRADIENT, conv->band, filters,
                        .values = arena_allocate(arena, conv->band * filters, size)};
    add_copies(backend, node, &scratch->patches);
    add_copies(backend, node, &scratch->gradient);
    if (backend->plan.updates)
        scratch->sums = arena_allocate(arena, filters * (depth + 1), size);
    if (passes_gradient(node))
        scratch->image_gradient = arena_allocate(arena, image_values, size);
}

static void create(struct backend *backend, struct node *node)
{
    const struct stage *stage = node->stage;
    struct conv *conv = node->own = arena_allocate(&backend->arena, 1, sizeof *conv);
    if (!conv)
        return;
    prepare_products(backend, node);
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

/* Packs only the copy that the coming product reads. */
static void take_patches(const struct worker *worker, const struct conv *conv, struct range rows,
                         bool plain)
{
    const struct conv_scratch *scratch = &conv->scratches[worker->member];
    struct matrix patches = scratch->patches;
    *(plain ? &patches.transposed : &patches.plain) = NULL;
    patches_copy(patches.values, scratch->images, conv->corners + rows.first, rows.count,
                 conv->patch);
    pack(&patches, (struct tile){0, rows.count, 0, patches.columns});
}

static void forward_band(const struct worker *worker, struct node *node, struct band band)
{
    const struct backend *backend = worker->backend;
    const struct conv *conv = node->own;
    struct conv_scratch *scratch = &conv->scratches[worker->member];
    size_t filters = node->weights.rows;
    float *outputs = node->outputs + band.place;
    float *unpooled = node->stage->pools ? scratch->gradient.values : outputs;
    take_patches(worker, conv, band.rows, true);
    node->forward_gemm->multiply(&(struct product){&scratch->patches,
                                                   &node->weights,
                                                   node->weights.columns,
                                                   {0, band.rows.count, 0, filters},
                                                   unpooled,
                                                   filters,
                                                   false});
    if (node->stage->pools)
        pool_forward(outputs, conv->argmax + band.place, unpooled, band.pooling);
    add_to_rows(outputs, band.results, weights_of(backend, node, BIAS));
    finish_outputs(worker, node, band.place, band.results.rows * filters);
}

static void backward_band(const struct worker *worker, struct node *node, struct band band)
{
    const struct gemm *gemm = node->backward_gemm;
    const struct conv *conv = node->own;
    struct conv_scratch *scratch = &conv->scratches[worker->member];
    size_t filters = node->weights.rows, depth = node->weights.columns, rows = band.rows.count;
    float *pooled = node->gradient.values + band.place;
    struct matrix gradient = scratch->gradient;
    if (node->stage->pools)
        pool_backward(pooled, conv->argmax + band.place, gradient.values, band.pooling);
    else
        gradient.values = pooled;
    pack(&gradient, (struct tile){0, rows, 0, filters});

    take_patches(worker, conv, band.rows, false);
    gemm->multiply(&(struct product){
        &gradient, &scratch->patches, rows, {0, filters, 0, depth}, scratch->sums, depth, true});
    add_rows_up(scratch->sums + filters * depth, pooled, band.results);
    if (!passes_gradient(node))
        return;
    float *of_patches = scratch->patches.values; /* which have served, and are still in cache */
    gemm->multiply(&(struct product){
        &gradient, &node->weights, filters, {0, rows, 0, depth}, of_patches, depth, false});
    patches_add_back(of_patches, scratch->image_gradient, conv->corners + band.rows.first, rows,
                     conv->patch);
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
    for (struct range group = {0}; next_group(worker, node->own, &group);)
        for_bands(worker, node, group, forward_band);
}

static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    const struct conv *conv = node->own;
    struct conv_scratch *scratch = &conv->scratches[worker->member];
    size_t size = node->inputs.columns;
    memset(scratch->sums, 0, node->weights.rows * (node->weights.columns + 1) * sizeof(float));
    for (struct range group = {0}; next_group(worker, conv, &group);) {
        if (passes_gradient(node))
            memset(scratch->image_gradient, 0, group.count * conv->image_size * sizeof(float));
        for_bands(worker, node, group, backward_band);
        if (passes_gradient(node)) {
            copy_images(node, group, values_of(worker->backend, route->result),
                        scratch->image_gradient, false);
            finish_gradient(worker, route, group.first * size, group.count * size);
        }
    }
}

/* Adds every thread's sums into the first thread's, and learns from those. */
static void update_run(const struct worker *worker, const struct conv *conv, size_t first,
                       size_t count, const struct parameter *parameter, size_t place)
{
    float *total = conv->scratches[0].sums + first;
    for (size_t member = 1; member < worker->backend->threads; member++)
        add_rows_up(total, conv->scratches[member].sums + first, flat_grid(count));
    update_parameter(worker, parameter, place, flat_grid(count), total);
}

static void update_node(const struct worker *worker, struct node *node)
{
    size_t filters = node->weights.rows, depth = node->weights.columns;
    struct tile tile = my_tile(worker, &node->weights);
    for (size_t row = tile.row; row < tile.row + tile.rows; row++) {
        size_t first = row * depth + tile.column;
        update_run(worker, node->own, first, tile.columns, parameter_of(node, WEIGHT), first);
    }
    pack(&node->weights, tile);
    struct range mine = my_share(worker, filters, LANES);
    update_run(worker, node->own, filters * depth + mine.first, mine.count,
               parameter_of(node, BIAS), mine.first);
}

const struct node_kind cpu_conv = {create, forward, backward, update_node};
