/*
 * The embedding of a table's cells. Threads take whole fields, whose rows of the table are theirs
 * alone. Running sums over a field's bins make a cell cost the same however many there are.
 */
#include <string.h>

#include "backend/cpu/network.h"

typedef float piece
    __attribute__((vector_size(EMBEDDING_PIECE * sizeof(float)), aligned(4), may_alias));

/* What each thread works in, for one piece of one field's rows. */
struct embed_scratch {
    piece *whole, *partial; /* one for each bin, and one more */
    piece *sums;            /* one for each value that the batch has */
    uint32_t *rows;         /* of those */
};

struct embed {
    size_t pieces;    /* in a row */
    uint32_t *places; /* for each row of the table: its place in `sums`, from 1; or 0 */
    struct embed_scratch *scratches;
};

static void create(struct backend *backend, struct node *node)
{
    const struct encoder *encoder = &backend->model->encoder;
    struct arena *arena = &backend->arena;
    struct embed *embed = node->own = arena_allocate(arena, 1, sizeof *embed);
    struct embed_scratch *scratches = arena_allocate(arena, backend->threads, sizeof *scratches);
    if (arena->failed)
        return;
    size_t bins = 0;
    for (size_t i = 0; i < encoder->field_count; i++)
        bins = larger(bins, encoder->rows[i].bins);
    *embed =
        (struct embed){parameter_of(node, WEIGHT)->shape.axis[1] / EMBEDDING_PIECE,
                       arena_allocate(arena, encoder->row_count, sizeof *embed->places), scratches};
    for (struct embed_scratch *each = scratches; each < scratches + backend->threads; each++) {
        each->whole = arena_allocate(arena, bins + 1, sizeof(piece));
        each->partial = arena_allocate(arena, bins + 1, sizeof(piece));
        each->sums = arena_allocate(arena, backend->setup.batch, sizeof(piece));
        each->rows = arena_allocate(arena, backend->setup.batch, sizeof *each->rows);
    }
}

/* One piece of one field: a column of the batch's outputs, and of the table. */
struct strip {
    struct field_rows field;
    size_t number, fields; /* the field's, among them all */
    size_t piece, pieces;
    const struct cell *cells;
    const struct embed_scratch *scratch;
};

static struct strip strip_at(const struct worker *worker, const struct node *node, size_t place)
{
    const struct encoder *encoder = &worker->backend->model->encoder;
    const struct embed *embed = node->own;
    size_t number = place / embed->pieces;
    return (struct strip){encoder->rows[number],
                          number,
                          encoder->field_count,
                          place % embed->pieces,
                          embed->pieces,
                          (const struct cell *)node->inputs.values,
                          &embed->scratches[worker->member]};
}

static struct range my_strips(const struct worker *worker, const struct node *node)
{
    const struct embed *embed = node->own;
    return my_share(worker, worker->backend->model->encoder.field_count * embed->pieces,
                    embed->pieces);
}

VECTORISED static void look_up(const struct strip *strip, const struct step *step,
                               const piece *table, piece *outputs)
{
    struct field_rows field = strip->field;
    size_t pieces = strip->pieces;
    piece *knots = strip->scratch->whole, *slopes = strip->scratch->partial;
    table += strip->piece;
    for (size_t bin = 0; bin < field.bins; bin++)
        slopes[bin] = field.bin_gain * table[bin_row(field, bin) * pieces];
    slopes[field.bins] = knots[field.median] = (piece){0};
    for (size_t bin = field.median; bin < field.bins; bin++)
        knots[bin + 1] = knots[bin] + slopes[bin];
    for (size_t bin = field.median; bin-- > 0;)
        knots[bin] = knots[bin + 1] - slopes[bin];
    for (size_t row = 0, place = strip->number; row < step->count; row++, place += strip->fields) {
        struct cell cell = strip->cells[place];
        uint32_t bin = (uint32_t)cell.position;
        outputs[place * pieces + strip->piece] =
            cell.scaled * table[field.slope * pieces] + knots[bin] +
            (cell.position - (float)bin) * slopes[bin] +
            field.value_gain * table[value_row(field, cell, step, place) * pieces];
    }
}

static void forward(const struct worker *worker, struct node *node)
{
    struct range mine = my_strips(worker, node);
    for (size_t place = mine.first; place < mine.first + mine.count; place++) {
        struct strip strip = strip_at(worker, node, place);
        look_up(&strip, worker->step, (const piece *)weights_of(worker->backend, node, WEIGHT),
                (piece *)node->outputs);
    }
    if (is_linear(node->stage->activation))
        return;
    barrier(worker);
    struct range rows = my_share(worker, worker->step->count, 1);
    finish_outputs(worker, node, rows.first * node->gradient.columns,
                   rows.count * node->gradient.columns);
}

/*
 * Leaves the slope's gradient in `whole[0]`, each bin's in `partial`, and each value's in `sums`.
 * Returns how many values there are.
 */
VECTORISED static size_t sum_gradients(const struct strip *strip, const struct step *step,
                                       const piece *gradients, uint32_t *places)
{
    struct field_rows field = strip->field;
    const struct embed_scratch *to = strip->scratch;
    piece slope = {0}, running = {0};
    size_t values = 0;
    memset(to->whole, 0, (field.bins + 1) * sizeof(piece));
    memset(to->partial, 0, (field.bins + 1) * sizeof(piece));
    for (size_t row = 0, place = strip->number; row < step->count; row++, place += strip->fields) {
        struct cell cell = strip->cells[place];
        piece gradient = gradients[place * strip->pieces + strip->piece];
        uint32_t bin = (uint32_t)cell.position, own = value_row(field, cell, step, place);
        slope += cell.scaled * gradient;
        to->whole[bin] += gradient;
        to->partial[bin] += bin_share(field, bin, cell.position) * gradient;
        if (!places[own]) {
            to->rows[values] = own;
            to->sums[values] = (piece){0};
            places[own] = ++values;
        }
        to->sums[places[own] - 1] += field.value_gain * gradient;
    }
    /* A cell covers the whole of each bin between its own and the median. */
    for (size_t bin = field.bins; bin-- > field.median;)
        to->partial[bin] += field.bin_gain * (running += to->whole[bin + 1]);
    running = (piece){0};
    for (size_t bin = 1; bin < field.median; bin++)
        to->partial[bin] -= field.bin_gain * (running += to->whole[bin - 1]);
    for (size_t i = 0; i < values; i++)
        places[to->rows[i]] = 0;
    to->whole[0] = slope;
    return values;
}

static void update_rows(const struct worker *worker, const struct node *node,
                        const struct strip *strip, size_t row, size_t count, const piece *gradients)
{
    size_t width = strip->pieces * EMBEDDING_PIECE;
    update_parameter(worker, parameter_of(node, WEIGHT),
                     row * width + strip->piece * EMBEDDING_PIECE,
                     (struct grid){count, EMBEDDING_PIECE, width}, (const float *)gradients);
}

static void update(const struct worker *worker, struct node *node)
{
    const struct embed *embed = node->own;
    struct range mine = my_strips(worker, node);
    for (size_t place = mine.first; place < mine.first + mine.count; place++) {
        struct strip strip = strip_at(worker, node, place);
        const struct embed_scratch *sums = strip.scratch;
        size_t values = sum_gradients(&strip, worker->step, (const piece *)node->gradient.values,
                                      embed->places);
        update_rows(worker, node, &strip, strip.field.slope, 1, sums->whole);
        update_rows(worker, node, &strip, bin_row(strip.field, 0), strip.field.bins, sums->partial);
        for (size_t i = 0; i < values; i++)
            update_rows(worker, node, &strip, sums->rows[i], 1, &sums->sums[i]);
    }
}

const struct node_kind cpu_embed = {create, forward, NULL, update};
