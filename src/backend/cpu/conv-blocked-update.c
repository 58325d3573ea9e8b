/*
 * The gradient of a blocked convolution's weights: for each tap, a sum over positions, in which a
 * block's 32 images are the terms.
 *
 * Wide layers are cut into slices of the input channels. The threads of one slice share out the
 * positions, and each keeps sums of its own.
 */
#include <string.h>

#include "backend/cpu/conv-blocked.h"

/* Each run reads and writes all the sums, so these runs are the longer. */
enum { RUN = 32, LEAST_SLICE_BLOCKS = 4 };

/* A thread's sums are [block of its slice][block of filters][tap], and then the bias's. */
struct layout {
    size_t slices, members; /* the latter to a slice */
    size_t slice_blocks, filter_blocks, taps;
    size_t bias, size; /* in a thread's sums */
};

static struct layout layout_of(const struct backend *backend, const struct stage *stage)
{
    size_t blocks = blocks_in(stage->input.channels),
           slices = larger(blocks / LEAST_SLICE_BLOCKS, 1);
    while (backend->threads % slices)
        slices--;
    struct layout layout = {slices, backend->threads / slices, divide_up(blocks, slices),
                            blocks_in(stage->output.channels),
                            .taps = window_taps(stage->layer->window)};
    layout.bias = layout.slice_blocks * layout.filter_blocks * layout.taps * BLOCK_VALUES;
    layout.size = layout.bias + layout.filter_blocks * PACKED_BLOCK;
    return layout;
}

static struct range slice_of(const struct node *node, struct layout layout, size_t slice)
{
    return share_of(node->stage->input.channels, PACKED_BLOCK, slice, layout.slices);
}

void blocked_update_create(struct backend *backend, const struct node *node)
{
    struct blocked_conv *conv = node->own;
    struct layout layout = layout_of(backend, node->stage);
    conv->update_slots = widest_reach(&conv->forward, RUN);
    size_t rings = ring_size(RUN, node->stage->output.channels) +
                   ring_size(conv->update_slots, layout.slice_blocks * PACKED_BLOCK);
    need_scratch(backend, larger(rings, PACKED_BLOCK * node->stage->input.channels));
    need_shared(backend, backend->threads * layout.size);
}

struct operands {
    struct ring gradient, inputs;
};

static size_t list_terms(struct block_term *terms, const struct reach *reach,
                         const struct operands *rings, struct range run, size_t tap)
{
    size_t count = 0;
    for (size_t position = run.first; position < run.first + run.count; position++) {
        size_t source = source_of(reach, position, tap);
        if (source != IN_PADDING)
            terms[count++] = (struct block_term){slot_of(&rings->gradient, position) * PACKED_BLOCK,
                                                 slot_of(&rings->inputs, source)};
    }
    return count;
}

static void add_run(const struct blocked_conv *conv, const struct operands *rings, struct range run,
                    float *sums, bool add)
{
    struct block_term terms[MOST_TAPS][RUN];
    size_t counts[MOST_TAPS], taps = conv->forward.taps;
    for (size_t tap = 0; tap < taps; tap++)
        counts[tap] = list_terms(terms[tap], &conv->forward, rings, run, tap);
    for (size_t in = 0; in < blocks_in(rings->inputs.channels.count); in++)
        for (size_t out = 0; out < blocks_in(rings->gradient.channels.count); out++)
            for (size_t tap = 0; tap < taps; tap++, sums += BLOCK_VALUES)
                conv->unit->sum(&(struct block_sum){
                    .left = rings->gradient.blocks + out,
                    .right = rings->inputs.blocks + in,
                    .terms = terms[tap],
                    .count = counts[tap],
                    .length = 1,
                    .result = sums,
                    .stride = PACKED_BLOCK,
                    .add = add,
                    .left_stays = true,
                    .next_result = sums + BLOCK_VALUES,
                });
}

static void sum_weight_gradient(const struct worker *worker, const struct node *node,
                                struct layout layout, float *sums)
{
    const struct blocked_conv *conv = node->own;
    const struct reach *reach = &conv->forward;
    struct range filters = {0, reach->to.channels};
    struct range slice = slice_of(node, layout, worker->member / layout.members);
    struct operands rings = {
        {node->gradient.values, reach->to, filters, .transposed = true, .on_left = true,
         .slots = RUN, .blocks = (void *)worker->scratch},
        {node->inputs.values, reach->from, slice, .transposed = true, .slots = conv->update_slots,
         .blocks = (void *)(worker->scratch + ring_size(RUN, filters.count))},
    };
    size_t images = worker->step->count;
    struct range mine = share_of(positions_in(reach->to, images), 1,
                                 worker->member % layout.members, layout.members);
    if (mine.count == 0)
        memset(sums, 0, layout.bias * sizeof *sums);
    for (size_t done = 0; done < mine.count; done += RUN) {
        struct range run = {mine.first + done, smaller(RUN, mine.count - done)};
        ring_fill(&rings.gradient, conv->unit, run, images);
        ring_fill(&rings.inputs, conv->unit, reach_of(reach, run), images);
        add_run(conv, &rings, run, sums, done > 0);
    }
}

/* Gathers one tap of a block of filters from the threads' sums, and learns. */
static void update_tap(const struct worker *worker, const struct node *node, struct layout layout,
                       size_t filter_block, size_t tap)
{
    size_t in = node->stage->input.channels, filter = filter_block * PACKED_BLOCK;
    struct grid grid = {smaller(node->stage->output.channels - filter, PACKED_BLOCK), in,
                        layout.taps * in};
    for (size_t i = 0; i < layout.slices; i++) {
        struct range slice = slice_of(node, layout, i);
        for (size_t done = 0; done < slice.count; done += PACKED_BLOCK) {
            size_t block =
                (done / PACKED_BLOCK * layout.filter_blocks + filter_block) * layout.taps + tap;
            float *total =
                worker->backend->shared + i * layout.members * layout.size + block * BLOCK_VALUES;
            add_rows_up(total, total + layout.size,
                        (struct grid){layout.members - 1, BLOCK_VALUES, layout.size});
            for (size_t r = 0; r < grid.rows; r++)
                memcpy(worker->scratch + r * in + slice.first + done, total + r * PACKED_BLOCK,
                       smaller(slice.count - done, PACKED_BLOCK) * sizeof *total);
        }
    }
    update_parameter(worker, parameter_of(node, WEIGHT), filter * grid.stride + tap * in, grid,
                     worker->scratch);
}

void blocked_update(const struct worker *worker, const struct node *node)
{
    const struct backend *backend = worker->backend;
    struct layout layout = layout_of(backend, node->stage);
    float *sums = backend->shared + worker->member * layout.size;
    sum_weight_gradient(worker, node, layout, sums);
    sum_bias_gradient(worker, node, sums + layout.bias);
    barrier(worker);
    struct range mine = my_share(worker, layout.filter_blocks * layout.taps, 1);
    for (size_t i = mine.first; i < mine.first + mine.count; i++)
        update_tap(worker, node, layout, i / layout.taps, i % layout.taps);
    update_summed_bias(worker, node, backend->shared + layout.bias, layout.size);
}
