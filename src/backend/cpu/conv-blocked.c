/* The outputs of a blocked convolution, and the gradient of its inputs, which is one too. */
#include "backend/cpu/conv-blocked.h"

enum { RUN = 16 };

/* Blocks must be at least half full, of channels here and of images below. */
bool multiplies_blocks(const struct stage *stage, const struct backend_setup *setup)
{
    return choose_gemm(setup->precision, false)->unit && !stage->pools &&
           stage->input.channels >= PACKED_BLOCK / 2;
}

bool suits_blocked_conv(const struct stage *stage, const struct backend_setup *setup)
{
    return multiplies_blocks(stage, setup) && window_taps(stage->layer->window) <= MOST_TAPS &&
           setup->batch >= GROUP / 2;
}

/* A run's results are [image][position][channel], in whole blocks, at the scratch's start. */
static size_t image_pitch(const struct reach *reach)
{
    return RUN * whole_blocks(reach->to.channels) + LANES;
}

static struct block_of_pairs *prepare_pass(struct backend *backend, const struct stage *stage,
                                           struct reach *reach, bool backward)
{
    reach_create(reach, &backend->arena, stage, backward);
    if (backend->arena.failed)
        return NULL;
    reach->slots = widest_reach(reach, RUN);
    need_scratch(backend,
                 GROUP * image_pitch(reach) + ring_size(reach->slots, reach->from.channels));
    size_t blocks = blocks_in(reach->to.channels) * blocks_in(reach->from.channels);
    return arena_allocate(&backend->arena, blocks * reach->taps, sizeof(struct block_of_pairs));
}

static void create(struct backend *backend, struct node *node)
{
    const struct stage *stage = node->stage;
    struct blocked_conv *conv = node->own = arena_allocate(&backend->arena, 1, sizeof *conv);
    if (!conv)
        return;
    conv->unit = choose_gemm(backend->setup.precision, false)->unit;
    conv->zeros = arena_allocate(&backend->arena, stage->input.channels, sizeof *conv->zeros);
    conv->forward_filters = prepare_pass(backend, stage, &conv->forward, false);
    if (passes_gradient(node))
        conv->backward_filters = prepare_pass(backend, stage, &conv->backward, true);
    if (stage->learns && !backend->arena.failed)
        blocked_update_create(backend, node);
}

void pack_filter_blocks(const struct worker *worker, const struct node *node,
                        const struct block_unit *unit, struct block_of_pairs *forward,
                        struct block_of_pairs *backward)
{
    size_t taps = window_taps(node->stage->layer->window);
    size_t in = node->stage->input.channels, out = node->stage->output.channels;
    struct packing packing = {.stride = taps * in};
    struct range mine = my_share(worker, blocks_in(out) * taps, 1);
    for (size_t i = mine.first; i < mine.first + mine.count; i++) {
        size_t filter = i / taps * PACKED_BLOCK, tap = i % taps;
        packing.rows = smaller(out - filter, PACKED_BLOCK);
        for (size_t block = 0; block < blocks_in(in); block++) {
            packing.values = weights_of(worker->backend, node, WEIGHT) +
                             (filter * taps + tap) * in + block * PACKED_BLOCK;
            packing.columns = smaller(in - block * PACKED_BLOCK, PACKED_BLOCK);
            packing.plain = forward + i * blocks_in(in) + block;
            if (backward)
                packing.transposed = backward + (block * taps + tap) * blocks_in(out) + i / taps;
            unit->pack(&packing);
        }
    }
    barrier(worker);
}

/* One thread's way through one direction. */
struct pass {
    const struct worker *worker;
    struct node *node;
    const struct route *route; /* NULL going forward */
    const struct reach *reach;
    const struct block_of_pairs *filters;
    const float *from, *bias;
    float *to;
};

static size_t list_terms(struct block_term *terms, const struct reach *reach,
                         const struct ring *ring, size_t position)
{
    size_t count = 0;
    for (size_t tap = 0; tap < reach->taps; tap++) {
        size_t source = source_of(reach, position, tap);
        if (source != IN_PADDING)
            terms[count++] = (struct block_term){slot_of(ring, source) * PACKED_BLOCK,
                                                 (uint32_t)(tap * blocks_in(reach->from.channels))};
    }
    return count;
}

static void multiply_run(const struct pass *pass, const struct ring *ring, struct range run)
{
    const struct blocked_conv *conv = pass->node->own;
    const struct reach *reach = pass->reach;
    struct block_term terms[RUN][MOST_TAPS];
    size_t counts[RUN];
    for (size_t i = 0; i < run.count; i++)
        counts[i] = list_terms(terms[i], reach, ring, run.first + i);
    size_t panels = blocks_in(reach->to.channels), length = blocks_in(reach->from.channels);
    for (size_t panel = 0; panel < panels; panel++)
        for (size_t i = 0; i < run.count; i++)
            conv->unit->sum(&(struct block_sum){
                .left = ring->blocks,
                .right = pass->filters + panel * reach->taps * length,
                .terms = terms[i],
                .count = counts[i],
                .length = length,
                .result = pass->worker->scratch + (i * panels + panel) * PACKED_BLOCK,
                .stride = image_pitch(reach),
            });
}

/* Takes the results to their images, one group's part of the run at a time. */
static void finish_run(const struct pass *pass, struct range run)
{
    const struct worker *worker = pass->worker;
    struct extent image = pass->reach->to;
    struct grid part = {.columns = image.channels, .stride = whole_blocks(image.channels)};
    for (size_t done = 0; done < run.count; done += part.rows) {
        size_t position = run.first + done;
        struct pixel_place first = place_of(image, position, worker->step->count);
        part.rows = smaller(run.count - done, pixels_in(image) - position % pixels_in(image));
        for (size_t i = 0; i < first.images; i++) {
            size_t place = first.place + i * extent_size(image);
            copy_adding_row(pass->to + place,
                            worker->scratch + i * image_pitch(pass->reach) + done * part.stride,
                            part, pass->bias);
            if (pass->route)
                finish_gradient(worker, pass->route, place, part.rows * part.columns);
            else
                finish_outputs(worker, pass->node, place, part.rows * part.columns);
        }
    }
}

static void convolve(const struct pass *pass)
{
    const struct worker *worker = pass->worker;
    const struct blocked_conv *conv = pass->node->own;
    const struct reach *reach = pass->reach;
    struct ring ring = {pass->from,
                        reach->from,
                        {0, reach->from.channels},
                        .on_left = true,
                        .slots = reach->slots,
                        .blocks = (void *)(worker->scratch + GROUP * image_pitch(reach))};
    struct range mine = my_share(worker, positions_in(reach->to, worker->step->count), 1);
    for (size_t done = 0; done < mine.count; done += RUN) {
        struct range run = {mine.first + done, smaller(RUN, mine.count - done)};
        ring_fill(&ring, conv->unit, reach_of(reach, run), worker->step->count);
        multiply_run(pass, &ring, run);
        finish_run(pass, run);
    }
}

static void forward(const struct worker *worker, struct node *node)
{
    const struct blocked_conv *conv = node->own;
    if (worker->backend->passes == 0)
        pack_filter_blocks(worker, node, conv->unit, conv->forward_filters, conv->backward_filters);
    convolve(&(struct pass){worker, node, NULL, &conv->forward, conv->forward_filters,
                            node->inputs.values, weights_of(worker->backend, node, BIAS),
                            node->outputs});
}

static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    const struct blocked_conv *conv = node->own;
    if (route->to)
        convolve(&(struct pass){worker, node, route, &conv->backward, conv->backward_filters,
                                node->gradient.values, conv->zeros,
                                values_of(worker->backend, route->result)});
    if (node->stage->learns)
        blocked_update(worker, node);
}

const struct node_kind cpu_blocked_conv = {create, forward, backward, NULL};
