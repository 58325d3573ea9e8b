/*
 * Both gradients of a Winograd convolution, and its update. The input gradient is linear in the
 * filters, so theirs is its patches times the tiles of the inputs. Thus one pass makes both, and
 * the gradient goes to the points once.
 */
#include <string.h>

#include "backend/cpu/winograd.h"
#include "kernels/network/cpu/windows.h"

static void transform_inputs(const struct crew *crew, const struct chunk *chunk)
{
    const struct winograd *winograd = crew->winograd;
    struct extent image = crew->node->stage->input;
    size_t fold = winograd->fold, pitch = winograd->pitch;
    struct range mine = share_of(chunk->count, fold, crew->member, crew->size);
    for (size_t i = mine.first; i < mine.first + mine.count; i += fold) {
        float *pixels[2][TILE_PIXELS], *points = crew->to + i * winograd->tile_stride;
        for (size_t j = 0; j < fold; j++)
            find_square(pixels[j], TILE_SIDE, crew->node->inputs.values, image, crew, chunk, i + j,
                        0);
        if (fold == 1)
            winograd_from_tile(points, pitch, pixels[0], image.channels);
        else
            winograd_from_tiles(points, pitch, pixels[0], pixels[1], image.channels);
    }
}

/* A tile that does without a point has zeros there, so it may as well complete a pair. */
static struct range terms_needing(const struct chunk *chunk, size_t point, size_t fold)
{
    struct range tiles = tiles_needing(chunk, point);
    size_t first = tiles.first / fold;
    return (struct range){first, divide_up(tiles.first + tiles.count, fold) - first};
}

static void add_to_sums(const struct crew *crew, const struct pass *pass, const struct chunk *chunk,
                        bool add)
{
    size_t tiles = chunk->count;
    const struct backend *backend = crew->worker->backend;
    const struct route *route = pass->route;
    bool summed = route->completes && node_of(backend, route->to)->gradient_comes_summed;
    /* The next chunk's inputs, and what finish_gradient() will read for this one. */
    struct lookahead inputs = values_near(crew, crew->node->inputs.values, pass->to, pass->to,
                                          chunk->first + tiles, tiles);
    struct lookahead partial = values_near(crew, values_of(backend, route->partial), pass->to,
                                           pass->to, chunk->first, tiles);
    struct lookahead picked =
        values_near(crew, summed ? batchnorm_picked(node_of(backend, route->to)) : NULL, pass->to,
                    pass->to, chunk->first, tiles);
    const struct winograd *winograd = crew->winograd;
    size_t point = 0, stride = winograd->fold * winograd->tile_stride;
    for (struct range columns = {0}; next_columns(crew, pass->to.channels, &point, &columns);) {
        size_t first = point * winograd->pitch + columns.first;
        struct range terms = terms_needing(chunk, point, winograd->fold);
        if (add && terms.count == 0)
            continue;
        indirect_multiply(winograd->vectors,
                          &(struct indirect_product){
                              pass->from.channels,
                              columns.count,
                              terms.count,
                              .left = crew->from + point * winograd->pitch,
                              .left_rows = winograd->by_channel,
                              .terms = winograd->tile_terms + terms.first,
                              .right = {crew->to + terms.first * stride + first, stride, PANEL},
                              .result = crew->sums + first,
                              .result_rows = winograd->by_tile,
                              .add = add,
                              .ahead = {share_at(inputs, point), share_at(partial, point),
                                        share_at(picked, point)},
                          });
    }
}

static void make_gradients(const struct crew *crew, const struct pass *pass)
{
    bool begun = false;
    for (struct chunk chunk = {0}; next_chunk(crew, pass->to, &chunk); begun = true) {
        transform_patches(crew, pass, &chunk);
        transform_inputs(crew, &chunk);
        crew_barrier(crew);
        add_to_sums(crew, pass, &chunk, begun);
        crew_barrier(crew);
        if (pass->route->to)
            convolve_patches(crew, pass, &chunk);
    }
    if (!begun)
        memset(crew->sums, 0, pass->from.channels * crew->winograd->tile_stride * sizeof(float));
}

/* Adds every crew's sums into the first's, brings them back from the points, and learns. */
static void update_filters(const struct worker *worker, const struct node *node, size_t crews)
{
    const struct winograd *winograd = node->own;
    size_t in = node->stage->input.channels, stride = winograd->tile_stride;
    float *taps[TAPS], *sums = shared_after(worker, winograd, 0) + 2 * winograd->chunk * stride;
    for (size_t tap = 0; tap < TAPS; tap++)
        taps[tap] = worker->scratch + (TAPS - 1 - tap) * in;
    struct range mine = my_share(worker, node->stage->output.channels, 1);
    for (size_t filter = mine.first; filter < mine.first + mine.count; filter++) {
        float *points = sums + filter * stride;
        add_rows_up(points, points + winograd->crew_size,
                    (struct grid){crews - 1, stride, winograd->crew_size});
        winograd_to_filter(taps, points, winograd->pitch, in);
        update_parameter(worker, parameter_of(node, WEIGHT), filter * TAPS * in,
                         flat_grid(TAPS * in), worker->scratch);
    }
    update_summed_bias(worker, node, winograd->bias_gradients, winograd->pitch);
}

static float *unpool(const struct worker *worker, const struct node *node, float *unpooled)
{
    const struct winograd *winograd = node->own;
    struct extent large = node->stage->unpooled, small = node->stage->output;
    struct image_pooling pooling = {{2, 2, 2, 0},   large.height, large.width,
                                    large.channels, small.height, .pooled_width = small.width};
    struct range mine = my_share(worker, worker->step->count, 1);
    for (size_t i = mine.first; i < mine.first + mine.count; i++)
        unpool_image(node->gradient.values + i * extent_size(small),
                     winograd->argmax + i * extent_size(small), unpooled + i * extent_size(large),
                     &pooling);
    barrier(worker);
    return unpooled;
}

void winograd_backward(const struct worker *worker, struct node *node, const struct route *route)
{
    const struct stage *stage = node->stage;
    struct crew crew = crew_of(worker, node);
    size_t crews = worker->backend->threads / crew.size;
    float *gradient = stage->pools ? unpool(worker, node, shared_after(worker, node->own, crews))
                                   : node->gradient.values;
    struct pass pass = {gradient,
                        route->to ? values_of(worker->backend, route->result) : NULL,
                        stage->unpooled,
                        stage->input,
                        stage->input,
                        FILTER_SIDE - 1 - (ptrdiff_t)stage->layer->window.pad,
                        route};
    sum_bias_gradient(worker, node,
                      crew.winograd->bias_gradients + worker->member * crew.winograd->pitch);
    if (route->to)
        transform_filters(&crew, &pass);
    make_gradients(&crew, &pass);
    barrier(worker);
    update_filters(worker, node, crews);
}
