/* Both gradients of a Winograd convolution, and its update. */
#include <string.h>

#include "backend/cpu/winograd.h"
#include "kernels/network/cpu/windows.h"

/* Sums the bias's gradient too, unless that is zero because batchnorm takes the mean away. */
static void transform_gradient(const struct crew *crew, float *gradient, struct range chunk)
{
    const struct winograd *winograd = crew->winograd;
    struct extent image = crew->node->stage->unpooled;
    float *bias_gradient = winograd->bias_gradients + crew->worker->member * winograd->pitch;
    struct range mine = crew_share(crew, chunk.count);
    for (size_t i = mine.first; i < mine.first + mine.count; i++) {
        float *pixels[TILE_PIXELS];
        struct position corner = corner_of(image, chunk.first + i);
        find_pixels(pixels, TILE_SIDE, gradient, image, corner, winograd->zeros);
        winograd_from_tile(crew->to + i * winograd->tile_stride, winograd->pitch, pixels,
                           image.channels);
        struct grid line = {smaller(TILE_SIDE, image.width - corner.x), image.channels,
                            image.channels};
        for (size_t y = 0;
             !is_centred(crew->node) && y < smaller(TILE_SIDE, image.height - corner.y); y++)
            add_rows_up(bias_gradient, pixels[y * TILE_SIDE], line);
    }
}

static void add_to_sums(const struct crew *crew, const struct pass *pass, struct range chunk,
                        bool add)
{
    size_t tiles = chunk.count;
    struct lookahead source =
        values_near(crew, pass->source, pass->from, pass->to, chunk.first + tiles, tiles);
    struct lookahead result =
        values_near(crew, pass->result, pass->to, pass->to, chunk.first + tiles, tiles);
    const struct winograd *winograd = crew->winograd;
    size_t point = 0, stride = winograd->tile_stride;
    for (struct range columns = {0}; next_columns(crew, pass->from.channels, &point, &columns);) {
        size_t first = point * winograd->pitch + columns.first;
        indirect_multiply(crew->worker->backend->vectors,
                          &(struct indirect_product){
                              pass->to.channels,
                              columns.count,
                              tiles,
                              .left = crew->to + point * winograd->pitch,
                              .left_rows = winograd->by_channel,
                              .terms = winograd->by_tile,
                              .right = {crew->from + first, stride, PANEL},
                              .result = crew->sums + first,
                              .result_rows = winograd->by_tile,
                              .add = add,
                              .ahead = {share_at(source, point), share_at(result, point)},
                          });
    }
}

static void sum_weight_gradient(const struct crew *crew, float *gradient)
{
    const struct winograd *winograd = crew->winograd;
    struct pass pass = forward_pass(crew->node);
    pass.result = gradient;
    bool begun = false;
    memset(winograd->bias_gradients + crew->worker->member * winograd->pitch, 0,
           winograd->pitch * sizeof(float));
    for (struct range chunk = {0}; next_chunk(crew, pass.to, &chunk); begun = true) {
        transform_patches(crew, &pass, chunk);
        transform_gradient(crew, gradient, chunk);
        crew_barrier(crew);
        add_to_sums(crew, &pass, chunk, begun);
        crew_barrier(crew);
    }
    if (!begun)
        memset(crew->sums, 0, pass.to.channels * winograd->tile_stride * sizeof(float));
}

/* Adds every crew's sums into the first's, brings them back from the points, and learns. */
static void update_filters(const struct worker *worker, const struct node *node, size_t crews)
{
    const struct winograd *winograd = node->own;
    size_t in = node->stage->input.channels, stride = winograd->tile_stride;
    float *taps[TAPS], *sums = shared_after(worker, winograd, 0) + 2 * winograd->chunk * stride;
    for (size_t tap = 0; tap < TAPS; tap++)
        taps[tap] = worker->scratch + tap * in;
    struct range mine = my_share(worker, node->stage->output.channels, 1);
    for (size_t filter = mine.first; filter < mine.first + mine.count; filter++) {
        float *points = sums + filter * stride;
        add_rows_up(points, points + winograd->crew_size,
                    (struct grid){crews - 1, stride, winograd->crew_size});
        winograd_to_filter(taps, points, winograd->pitch, in);
        update_parameter(worker, parameter_of(node, WEIGHT), filter * TAPS * in,
                         flat_grid(TAPS * in), worker->scratch);
    }
    float *total = winograd->bias_gradients + mine.first;
    add_rows_up(total, total + winograd->pitch,
                (struct grid){worker->backend->threads - 1, mine.count, winograd->pitch});
    update_parameter(worker, parameter_of(node, BIAS), mine.first, flat_grid(mine.count), total);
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
    if (route->to) {
        struct pass pass = {gradient,
                            values_of(worker->backend, route->result),
                            stage->unpooled,
                            stage->input,
                            stage->input,
                            FILTER_SIDE - 1 - (ptrdiff_t)stage->layer->window.pad,
                            route};
        transform_filters(&crew, &pass);
        convolve(&crew, &pass);
    }
    sum_weight_gradient(&crew, gradient);
    barrier(worker);
    update_filters(worker, node, crews);
}
