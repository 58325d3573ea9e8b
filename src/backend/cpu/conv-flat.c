/*
 * A direct convolution for AMX that only goes forward, for batches too small to fill a block with
 * images. Here a block is 32 channels of 32 neighbouring pixels.
 *
 * The images lie end to end with their padding, as one long line of positions. A row's padding also
 * serves the row before, and an image's the image before. So a tap is the same shift for every
 * position, and its operand is the packed line itself, from a later pixel on. With a stride, each
 * phase of it has a line of its own. What is made for positions in the padding is thrown away.
 */
#include "backend/cpu/conv-blocked.h"

enum { RUN_VALUES = 1 << 16, SHORTEST_RUN = 256 };

struct flat_conv {
    const struct block_unit *unit;
    size_t height, width; /* of an image, in positions */
    size_t phases;        /* along either side */
    size_t run;           /* positions that are taken at once */
    size_t overhang;      /* and those after them that their taps reach */
    size_t line_blocks;   /* that hold both, for one phase of one block of channels */
    struct block_of_pairs *filters;
    struct block_term *terms;
    size_t term_count;
};

bool suits_flat_conv(const struct stage *stage, const struct backend_setup *setup)
{
    return multiplies_blocks(stage, setup) && !stage->needs_gradient && setup->batch < GROUP;
}

static size_t positions_along(size_t inputs, size_t outputs, struct window window)
{
    return larger(outputs, divide_up(window.pad + inputs, window.stride));
}

static size_t shift_of(const struct flat_conv *conv, struct window window, size_t tap)
{
    return tap / window.width / window.stride * conv->width + tap % window.width / window.stride;
}

static void list_terms(struct flat_conv *conv, struct window window, size_t blocks)
{
    for (size_t i = 0; i < conv->term_count; i++) {
        size_t tap = i / blocks;
        size_t phase =
            tap / window.width % window.stride * conv->phases + tap % window.width % window.stride;
        size_t line = (phase * blocks + i % blocks) * conv->line_blocks * PACKED_BLOCK;
        conv->terms[i] =
            (struct block_term){(uint32_t)(line + shift_of(conv, window, tap)), (uint32_t)i};
    }
}

/* The scratch holds a run's results, in whole blocks of channels, and then its lines. */
static size_t results_size(const struct flat_conv *conv, const struct stage *stage)
{
    return conv->run * whole_blocks(stage->output.channels);
}

static void create(struct backend *backend, struct node *node)
{
    const struct stage *stage = node->stage;
    struct flat_conv *conv = node->own = arena_allocate(&backend->arena, 1, sizeof *conv);
    if (!conv)
        return;
    struct window window = stage->layer->window;
    size_t blocks = blocks_in(stage->input.channels), taps = window_taps(window);
    *conv = (struct flat_conv){
        .unit = choose_gemm(backend->setup.precision, false)->unit,
        .height = positions_along(stage->input.height, stage->output.height, window),
        .width = positions_along(stage->input.width, stage->output.width, window),
        .phases = smaller(window.stride, window.width),
        .term_count = taps * blocks,
    };
    size_t lines = conv->phases * conv->phases * blocks;
    size_t widest = larger(lines * PACKED_BLOCK, stage->output.channels);
    conv->overhang = shift_of(conv, window, taps - 1);
    conv->run = whole_blocks(larger(larger(RUN_VALUES / widest, SHORTEST_RUN), conv->overhang));
    conv->line_blocks = (blocks_in(conv->run + conv->overhang) + 1) | 1;
    conv->filters = arena_allocate(&backend->arena, blocks_in(stage->output.channels),
                                   conv->term_count * sizeof *conv->filters);
    conv->terms = arena_allocate(&backend->arena, conv->term_count, sizeof *conv->terms);
    if (conv->terms)
        list_terms(conv, window, blocks);
    need_scratch(backend, results_size(conv, stage) +
                              lines * conv->line_blocks * sizeof *conv->filters / sizeof(float));
}

struct position {
    size_t image, y, x;
};

static struct position position_at(const struct flat_conv *conv, size_t place)
{
    size_t row = place / conv->width;
    return (struct position){row / conv->height, row % conv->height, place % conv->width};
}

/* The pixels of one phase from a position on, for as long as they follow one another: maybe none.
 */
static struct packing pixels_from(const struct worker *worker, const struct node *node,
                                  struct position at, size_t phase)
{
    const struct flat_conv *conv = node->own;
    struct extent image = node->stage->input;
    struct window window = node->stage->layer->window;
    /* Above or to the left of the image, these wrap round to beyond it. */
    size_t y = at.y * window.stride + phase / conv->phases - window.pad;
    size_t x = at.x * window.stride + phase % conv->phases - window.pad;
    struct packing packing = {node->inputs.values, window.stride * image.channels,
                              .plain_on_left = true};
    if (at.image < worker->step->count && y < image.height && x < image.width) {
        packing.values += ((at.image * image.height + y) * image.width + x) * image.channels;
        packing.rows = smaller(divide_up(image.width - x, window.stride), PACKED_BLOCK);
    }
    return packing;
}

/* Packing fills a block up with zeros, which are the padding unless later pixels land on them. */
static void pack_phase(const struct worker *worker, const struct node *node, struct range run,
                       size_t phase, struct block_of_pairs *lines)
{
    const struct flat_conv *conv = node->own;
    size_t channels = node->stage->input.channels, count = whole_blocks(run.count) + conv->overhang;
    for (size_t done = 0, written = 0; done < count;) {
        struct packing packing =
            pixels_from(worker, node, position_at(conv, run.first + done), phase);
        if (packing.rows || done == written) {
            packing.plain = from_row(lines, done);
            for (size_t first = 0; first < channels; first += PACKED_BLOCK) {
                packing.columns = smaller(channels - first, PACKED_BLOCK);
                conv->unit->pack(&packing);
                packing.values += packing.columns;
                packing.plain += conv->line_blocks;
            }
            written = done + PACKED_BLOCK;
        }
        done += larger(packing.rows, 1);
    }
}

static void multiply_run(const struct worker *worker, const struct node *node, struct range run,
                         const struct block_of_pairs *lines)
{
    const struct flat_conv *conv = node->own;
    size_t panels = blocks_in(node->stage->output.channels), stride = panels * PACKED_BLOCK;
    for (size_t panel = 0; panel < panels; panel++)
        for (size_t block = 0; block < blocks_in(run.count); block++)
            conv->unit->sum(&(struct block_sum){
                .left = lines + block,
                .right = conv->filters + panel * conv->term_count,
                .terms = conv->terms,
                .count = conv->term_count,
                .length = 1,
                .result = worker->scratch + (block * stride + panel) * PACKED_BLOCK,
                .stride = stride,
            });
}

/* Takes the results to their images, a row of pixels at a time. */
static void finish_run(const struct worker *worker, struct node *node, struct range run)
{
    const struct flat_conv *conv = node->own;
    struct extent image = node->stage->output;
    struct grid part = {.columns = image.channels, .stride = whole_blocks(image.channels)};
    for (size_t done = 0; done < run.count;) {
        struct position at = position_at(conv, run.first + done);
        if (at.y < image.height && at.x < image.width) {
            size_t place = ((at.image * image.height + at.y) * image.width + at.x) * image.channels;
            part.rows = smaller(image.width - at.x, run.count - done);
            copy_adding_row(node->outputs + place, worker->scratch + done * part.stride, part,
                            weights_of(worker->backend, node, BIAS));
            finish_outputs(worker, node, place, part.rows * part.columns);
        }
        done += conv->width - at.x;
    }
}

static void forward(const struct worker *worker, struct node *node)
{
    const struct flat_conv *conv = node->own;
    if (worker->backend->passes == 0)
        pack_filter_blocks(worker, node, conv->unit, conv->filters, NULL);
    struct block_of_pairs *lines = (void *)(worker->scratch + results_size(conv, node->stage));
    size_t phase_blocks = blocks_in(node->stage->input.channels) * conv->line_blocks;
    struct range mine =
        my_share(worker, worker->step->count * conv->height * conv->width, PACKED_BLOCK);
    for (size_t done = 0; done < mine.count; done += conv->run) {
        struct range run = {mine.first + done, smaller(conv->run, mine.count - done)};
        for (size_t phase = 0; phase < conv->phases * conv->phases; phase++)
            pack_phase(worker, node, run, phase, lines + phase * phase_blocks);
        multiply_run(worker, node, run, lines);
        finish_run(worker, node, run);
    }
}

const struct node_kind cpu_flat_conv = {create, forward, NULL, NULL};
