/* A Winograd convolution's arrays, and the pass that makes its outputs or input gradient. */
#include "backend/cpu/winograd.h"

#include "kernels/network/cpu/windows.h"

/*
 * A chunk has more tiles the more weights it must read, and the sums that each crew keeps at the
 * points are four times as many as those weights.
 */
enum { LEAST_CHUNK = 24, MOST_CHUNK = 144, WEIGHTS_A_TILE = 256, MOST_WEIGHTS_APART = 1 << 20 };

/* An odd number of cache lines, so that runs which lie this far apart fall in different sets. */
static size_t odd_lines(size_t count)
{
    return (divide_up(count, PANEL) | 1) * PANEL;
}

static size_t point_size(size_t depth, size_t columns)
{
    return odd_lines(depth * round_up(columns, PANEL));
}

double winograd_share(const struct stage *stage, size_t batch)
{
    /* In multiplications, for each value that goes to or from a point. */
    static const double A_PIXEL = 10, A_WEIGHT = 40;
    struct window window = stage->layer->window;
    double in = (double)stage->input.channels, out = (double)stage->output.channels;
    if (window.width != FILTER_SIDE || window.stride > 1 || fmin(in, out) < PANEL)
        return INFINITY;
    double tiles = (double)(batch * tiles_in(stage->unpooled));
    double ours = POINTS * (tiles * (in * out + A_PIXEL * (in + out)) + A_WEIGHT * in * out);
    return ours / (TAPS * in * (double)(batch * extent_size(stage->unpooled)));
}

/*
 * Rounding the points costs four times the error of rounding the pixels, which is too much for data
 * that may lie far from zero. Beside AMX, pairs in vectors are no quicker than fp32.
 */
bool winograd_suits_bf16(const struct stage *stage, enum precision precision)
{
    return choose_gemm(precision, false) == bf16_gemm(BF16_AVX512) &&
           stage->source->kind != STAGE_GATHER && stage->input.channels % 2 == 0 &&
           stage->output.channels % 2 == 0;
}

/* Where the left operand of a sum over channels has each tile. */
static uint32_t *rows_for(struct backend *backend, const struct winograd *winograd, size_t channels)
{
    uint32_t *rows = multiples_of(backend, winograd->tile_stride, winograd->chunk);
    for (size_t i = 0; rows && winograd->fold > 1 && i < winograd->chunk; i += 2) {
        rows[i] = rows[i + 1];
        rows[i + 1] += channels / 2;
    }
    return rows;
}

static void create(struct backend *backend, struct node *node)
{
    struct arena *arena = &backend->arena;
    struct winograd *winograd = node->own = arena_allocate(arena, 1, sizeof *winograd);
    if (!winograd)
        return;
    const struct stage *stage = node->stage;
    size_t in = stage->input.channels, out = stage->output.channels, widest = larger(in, out);
    size_t batch = backend->setup.batch, threads = backend->threads;
    bool paired = winograd_suits_bf16(stage, backend->setup.precision);
    winograd->vectors = paired ? VECTORS_OF_PAIRS : backend->vectors;
    winograd->fold = paired ? 2 : 1;
    size_t tiles = batch * larger(tiles_in(stage->input), tiles_in(stage->unpooled));
    size_t chunk = smaller(larger(in * out / WEIGHTS_A_TILE, LEAST_CHUNK), MOST_CHUNK);
    bool enough_each = tiles >= threads * chunk && 8 * (batch % threads) <= batch;
    winograd->together = !enough_each || threads * in * out > MOST_WEIGHTS_APART;
    chunk *= winograd->together ? threads : 1;
    winograd->chunk = round_up(smaller(chunk, tiles), ROWS_IN_REGISTERS);
    winograd->pitch = odd_lines(widest);
    winograd->tile_stride = odd_lines(POINTS * winograd->pitch);
    winograd->filters_size = POINTS * larger(point_size(in, out), point_size(out, in));
    winograd->crew_size =
        (2 * winograd->chunk + (backend->plan.updates ? out : 0)) * winograd->tile_stride;

    winograd->by_channel = multiples_of(backend, 1, widest);
    winograd->by_tile = multiples_of(backend, winograd->tile_stride, larger(winograd->chunk, out));
    winograd->tile_terms =
        multiples_of(backend, winograd->fold * winograd->tile_stride, winograd->chunk);
    winograd->tile_rows[0] = rows_for(backend, winograd, in);
    winograd->tile_rows[1] = rows_for(backend, winograd, out);
    winograd->corners = arena_allocate(arena, threads * winograd->chunk, sizeof(struct position));
    winograd->zeros = arena_allocate(arena, widest, sizeof(float));
    winograd->bias_gradients = arena_allocate(arena, threads * winograd->pitch, sizeof(float));
    if (stage->pools)
        winograd->argmax = arena_allocate(arena, batch, extent_size(stage->output));
    if (!backend->plan.updates)
        winograd->own_filters = arena_allocate(arena, winograd->filters_size, sizeof(float));

    size_t crews = winograd->together ? 1 : threads;
    size_t unpooled = stage->pools && backend->plan.updates ? extent_size(stage->unpooled) : 0;
    need_shared(backend, winograd->filters_size + crews * winograd->crew_size + batch * unpooled);
    need_scratch(backend, larger(TAPS * PANEL, TILE_PIXELS) * widest);
}

void transform_filters(const struct crew *crew, const struct pass *pass)
{
    const struct worker *worker = crew->worker;
    const float *weights = weights_of(worker->backend, crew->node, WEIGHT);
    size_t depth = pass->from.channels, columns = pass->to.channels;
    size_t in = crew->node->stage->input.channels, terms = depth / crew->winograd->fold;
    struct range mine = my_share(worker, columns, PANEL);
    for (size_t column = mine.first; column < mine.first + mine.count; column += PANEL) {
        float *taps[TAPS], *later[TAPS], *points = crew->filters + column * terms;
        for (size_t tap = 0; tap < TAPS; tap++) {
            taps[tap] = worker->scratch + tap * depth * PANEL;
            later[tap] = taps[tap] + terms * PANEL;
            if (pass->route)
                pack_panel(taps[tap], weights + (TAPS - 1 - tap) * in + column, depth, TAPS * in,
                           columns - column, 1);
            else
                pack_panel(taps[tap], weights + (column * TAPS + tap) * in, depth, 1,
                           columns - column, TAPS * in);
        }
        if (terms < depth)
            winograd_from_filters(points, point_size(terms, columns), taps, later, terms * PANEL);
        else
            winograd_from_filter(points, point_size(terms, columns), taps, terms * PANEL);
    }
    barrier(worker);
}

void transform_patches(const struct crew *crew, const struct pass *pass, const struct chunk *chunk)
{
    const struct winograd *winograd = crew->winograd;
    size_t fold = winograd->fold, pitch = winograd->pitch, channels = pass->from.channels;
    struct range mine = share_of(chunk->count, fold, crew->member, crew->size);
    for (size_t i = mine.first; i < mine.first + mine.count; i += fold) {
        float *pixels[2][POINTS], *points = crew->from + i * winograd->tile_stride;
        for (size_t j = 0; j < fold; j++)
            find_square(pixels[j], PATCH_SIDE, pass->source, pass->from, crew, chunk, i + j,
                        pass->pad);
        if (fold == 1) {
            winograd_from_patch(points, pitch, pixels[0], channels);
        } else {
            winograd_from_patches(points, pitch, pixels[0], pixels[1], channels);
            winograd_pair_channels(points + winograd->tile_stride, points, pitch, channels);
        }
    }
}

/* The transforms only move memory, so theirs is fetched meanwhile. */
static void multiply_by_filters(const struct crew *crew, const struct pass *pass,
                                const struct chunk *chunk)
{
    size_t tiles = chunk->count;
    struct lookahead source =
        values_near(crew, pass->source, pass->from, pass->to, chunk->first + tiles, tiles);
    struct lookahead result =
        values_near(crew, pass->result, pass->stored, pass->to, chunk->first, tiles);
    const struct winograd *winograd = crew->winograd;
    size_t depth = pass->from.channels / winograd->fold, point = 0,
           size = point_size(depth, pass->to.channels);
    for (struct range columns = {0}; next_columns(crew, pass->to.channels, &point, &columns);) {
        const float *filters = crew->filters + point * size;
        struct range rows = tiles_needing(chunk, point);
        indirect_multiply(
            winograd->vectors,
            &(struct indirect_product){
                rows.count,
                columns.count,
                depth,
                .left = crew->from + point * winograd->pitch,
                .left_rows = winograd->tile_rows[pass->route != NULL] + rows.first,
                .terms = winograd->by_channel,
                .right = packed_panels(filters + columns.first * depth, depth),
                .result = crew->to + point * winograd->pitch + columns.first,
                .result_rows = winograd->by_tile + rows.first,
                .ahead = {{filters + size, size}, share_at(source, point), share_at(result, point)},
            });
    }
}

static size_t pool_side(const struct crew *crew, const struct pass *pass)
{
    return crew->node->stage->pools && !pass->route ? 2 : 1;
}

/* A tile that is to be pooled goes to the thread's scratch, as does what overhangs an image. */
static void deliver_tile(const struct crew *crew, const struct pass *pass, float *points,
                         struct position corner)
{
    size_t channels = pass->to.channels, side = pool_side(crew, pass);
    float *pixels[TILE_PIXELS], *scratch = crew->worker->scratch;
    if (side == 1)
        find_pixels(pixels, TILE_SIDE, pass->result, pass->to, corner, scratch);
    for (size_t i = 0; side > 1 && i < TILE_PIXELS; i++)
        pixels[i] = scratch + i * channels;
    winograd_to_tile(pixels, points, crew->winograd->pitch, channels);
    if (side == 1)
        return;

    struct extent image = pass->stored;
    struct position at = {corner.image, corner.y / 2, corner.x / 2};
    struct pooling pooling = {smaller(TILE_SIDE / 2, image.width - at.x), 2 * channels, 2, channels,
                              TILE_SIDE * channels};
    for (size_t y = 0; y < TILE_SIDE && (size_t)at.y < image.height; y += 2, at.y++)
        pool_forward(pass->result + place_of(image, at),
                     crew->winograd->argmax + place_of(image, at), pixels[y * TILE_SIDE], pooling);
}

/* How many of the result's lines are whole, once the tiles before this one have been delivered. */
static size_t lines_before(const struct crew *crew, const struct pass *pass, size_t tile)
{
    struct position corner = corner_of(pass->to, tile);
    return corner.image * pass->stored.height + corner.y / pool_side(crew, pass);
}

static void finish_lines(const struct crew *crew, const struct pass *pass,
                         const struct chunk *chunk)
{
    const struct worker *worker = crew->worker;
    struct node *node = node_of(worker->backend, crew->node->stage);
    struct grid line = {pass->stored.width, pass->to.channels, pass->to.channels};
    size_t first = lines_before(crew, pass, chunk->first), size = line.rows * line.columns;
    struct range mine =
        crew_share(crew, lines_before(crew, pass, chunk->first + chunk->count) - first);
    for (size_t i = 0, place = (first + mine.first) * size; i < mine.count; i++, place += size) {
        if (pass->route) {
            finish_gradient(worker, pass->route, place, size);
        } else {
            add_to_rows(node->outputs + place, line, weights_of(worker->backend, node, BIAS));
            finish_outputs(worker, node, place, size);
        }
    }
}

void convolve_patches(const struct crew *crew, const struct pass *pass, const struct chunk *chunk)
{
    multiply_by_filters(crew, pass, chunk);
    crew_barrier(crew);
    struct range mine = crew_share(crew, chunk->count);
    for (size_t i = mine.first; i < mine.first + mine.count; i++)
        deliver_tile(crew, pass, crew->to + i * crew->winograd->tile_stride, chunk->corners[i]);
    crew_barrier(crew);
    finish_lines(crew, pass, chunk);
}

/* Filters are kept only from the second pass on: a single image should not wait for their pages. */
static void forward(const struct worker *worker, struct node *node)
{
    struct crew crew = crew_of(worker, node);
    const struct stage *stage = node->stage;
    struct pass pass = {node->inputs.values, node->outputs, stage->input,
                        stage->unpooled,     stage->output, .pad = stage->layer->window.pad};
    if (worker->backend->passes > 0)
        crew.filters = crew.winograd->own_filters;
    if (worker->backend->passes <= 1)
        transform_filters(&crew, &pass);
    for (struct chunk chunk = {0}; next_chunk(&crew, pass.to, &chunk);) {
        transform_patches(&crew, &pass, &chunk);
        crew_barrier(&crew);
        convolve_patches(&crew, &pass, &chunk);
    }
}

const struct node_kind cpu_winograd = {create, forward, winograd_backward, NULL};
