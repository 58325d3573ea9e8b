/*
 * A GRU or an LSTM. The inputs' products are those of a dense stage, for all rows at once. Then
 * each thread takes some items in one direction through time, with no barrier until it is done.
 */
#include "kernels/network/cpu/recurrent.h"

#include <string.h>

#include "backend/cpu/network.h"
#include "kernels/network/cells.h"

enum { MOST_ABREAST = 8 * ROWS_IN_REGISTERS };

/* Each array has a row for each of the batch's, and in that each direction's values in turn. */
struct recurrent {
    struct recurrence size;
    size_t width, gate_width;           /* of one direction's states, and of its gates */
    float *from_state, *before, *cells; /* see struct cell_row */
    float *of_states;
    float *panels; /* each direction's STATE_WEIGHT, packed for the present pass */
    uint32_t *terms;
};

/* Some items that go through time together. Each step leaves out those that have ended. */
struct abreast {
    size_t direction, count;
    struct range items;
    size_t lanes[MOST_ABREAST];  /* each one's place in `items` */
    size_t places[MOST_ABREAST]; /* its row, times the directions, plus this direction */
    uint32_t of_states[MOST_ABREAST], of_gates[MOST_ABREAST]; /* offsets, for the product */
};

static size_t panels_size(const struct recurrent *own)
{
    return round_up(own->gate_width, PANEL) * round_up(own->width, PANEL);
}

static void create(struct backend *backend, struct node *node)
{
    struct arena *arena = &backend->arena;
    struct recurrent *own = node->own = arena_allocate(arena, 1, sizeof *own);
    if (!own)
        return;
    struct recurrence size = recurrence_of(node->stage->layer);
    size_t places = backend->setup.batch * size.directions;
    *own = (struct recurrent){size, size.units, .gate_width = size.gates * size.units};
    node->gradient.columns = size.directions * own->gate_width;
    node->gradient.values = arena_allocate(arena, places * own->gate_width, sizeof(float));
    own->from_state = arena_allocate(arena, places * own->gate_width, sizeof(float));
    own->before = arena_allocate(arena, places * own->width, sizeof(float));
    own->cells = arena_allocate(arena, places * own->width, sizeof(float));
    own->of_states = arena_allocate(arena, places * own->width, sizeof(float));
    own->panels = arena_allocate(arena, size.directions * panels_size(own), sizeof(float));
    own->terms = multiples_of(backend, 1, own->gate_width);
    linear_create(backend, node);
    need_scratch(backend, larger(MOST_ABREAST, PACKED_BLOCK * 4) * own->width);
}

static void pack_state_weights(const struct worker *worker, const struct node *node, bool backward)
{
    const struct recurrent *own = node->own;
    size_t depth = backward ? own->gate_width : own->width;
    size_t columns = backward ? own->width : own->gate_width, step = backward ? 1 : own->width;
    struct range mine = my_share(worker, columns, PANEL);
    for (size_t direction = 0; direction < own->size.directions; direction++) {
        const float *weights = weights_of(worker->backend, node, STATE_WEIGHT) +
                               direction * own->gate_width * own->width;
        for (size_t column = mine.first; column < mine.first + mine.count; column += PANEL)
            pack_panel(own->panels + direction * panels_size(own) + column * depth,
                       weights + column * step, depth, backward ? own->width : 1, columns - column,
                       step);
    }
}

/* Moves `team` on through this thread's share of every direction's items, from all zeros. */
static bool next_items(const struct worker *worker, const struct recurrent *own,
                       struct abreast *team)
{
    size_t items = worker->backend->item_count;
    struct range mine = my_share(worker, own->size.directions * items, 1);
    size_t first = team->items.count
                       ? team->direction * items + team->items.first + team->items.count
                       : mine.first;
    size_t left = smaller(mine.first + mine.count - first, items - first % items);
    team->direction = first / items;
    team->items = (struct range){first % items, smaller(left, MOST_ABREAST)};
    return left > 0;
}

/* Finds the rows that are `time` steps into the team's items, from either end. False if none is. */
static bool step_to(const struct node *node, struct abreast *team, size_t time, bool from_end)
{
    const struct recurrent *own = node->own;
    const uint32_t *starts = node->timeline->starts + team->items.first;
    team->count = 0;
    for (size_t lane = 0; lane < team->items.count; lane++) {
        if (time >= starts[lane + 1] - starts[lane])
            continue;
        size_t row = from_end ? starts[lane + 1] - 1 - time : starts[lane] + time;
        size_t place = row * own->size.directions + team->direction;
        team->lanes[team->count] = lane;
        team->places[team->count] = place;
        team->of_states[team->count] = (uint32_t)(place * own->width);
        team->of_gates[team->count++] = (uint32_t)(place * own->gate_width);
    }
    return team->count > 0;
}

static struct cell_row row_at(const struct node *node, size_t place)
{
    const struct recurrent *own = node->own;
    return (struct cell_row){
        node->gradient.values + place * own->gate_width, own->from_state + place * own->gate_width,
        own->before + place * own->width, own->cells + place * own->width, own->width};
}

/* The thread's scratch has each lane's state, and then each one's cell. */
static void run_forward(const struct worker *worker, struct node *node, struct abreast *team)
{
    const struct recurrent *own = node->own;
    size_t width = own->width, bytes = width * sizeof(float);
    const float *bias =
        weights_of(worker->backend, node, STATE_BIAS) + team->direction * own->gate_width;
    const float *panels = own->panels + team->direction * panels_size(own);
    float *states = worker->scratch, *cells = states + team->items.count * width;
    bool gru = own->size.gates == GRU_GATES;
    memset(states, 0, 2 * team->items.count * bytes);
    for (size_t time = 0; step_to(node, team, time, team->direction == 1); time++) {
        for (size_t i = 0; i < team->count; i++) {
            struct cell_row row = row_at(node, team->places[i]);
            memcpy(row.from_state, bias, own->gate_width * sizeof *bias);
            memcpy(row.before, states + team->lanes[i] * width, bytes);
            if (!gru)
                memcpy(row.cell_before, cells + team->lanes[i] * width, bytes);
        }
        indirect_multiply(worker->backend->vectors,
                          &(struct indirect_product){team->count, own->gate_width, width,
                                                     own->before, team->of_states, own->terms,
                                                     packed_panels(panels, width), own->from_state,
                                                     team->of_gates, .add = true});
        for (size_t i = 0; i < team->count; i++) {
            size_t lane = team->lanes[i] * width;
            (gru ? gru_forward : lstm_forward)(row_at(node, team->places[i]), states + lane,
                                               cells + lane);
            memcpy(node->outputs + team->of_states[i], states + lane, bytes);
        }
    }
}

static void forward(const struct worker *worker, struct node *node)
{
    linear_forward(worker, node, node->gradient.values);
    if (worker->backend->passes == 0)
        pack_state_weights(worker, node, false);
    barrier(worker);
    for (struct abreast team = {0}; next_items(worker, node->own, &team);)
        run_forward(worker, node, &team);
    barrier(worker);
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = extent_size(node->stage->output);
    for (size_t row = mine.first; row < mine.first + mine.count; row++)
        finish_outputs(worker, node, row * size, size);
}

/* The thread's scratch has each lane's gradient through its state's product, and then round it. */
static void run_backward(const struct worker *worker, struct node *node, struct abreast *team)
{
    const struct recurrent *own = node->own;
    const float *of_outputs = values_of(worker->backend, node->stage->gradient);
    const float *panels = own->panels + team->direction * panels_size(own);
    size_t width = own->width;
    float *through = worker->scratch, *carried = through + team->items.count * width;
    uint32_t lanes[MOST_ABREAST];
    memset(through, 0, 2 * team->items.count * width * sizeof *through);
    for (size_t time = 0; step_to(node, team, time, team->direction == 0); time++) {
        for (size_t i = 0; i < team->count; i++) {
            lanes[i] = (uint32_t)(team->lanes[i] * width);
            add_rows_up(through + lanes[i], of_outputs + team->of_states[i], flat_grid(width));
            (own->size.gates == GRU_GATES ? gru_backward : lstm_backward)(
                row_at(node, team->places[i]), through + lanes[i], carried + lanes[i]);
        }
        indirect_multiply(worker->backend->vectors,
                          &(struct indirect_product){team->count, width, own->gate_width,
                                                     own->from_state, team->of_gates, own->terms,
                                                     packed_panels(panels, own->gate_width),
                                                     through, lanes, .add = false});
    }
}

static void backward(const struct worker *worker, struct node *node, const struct route *route)
{
    pack_state_weights(worker, node, true);
    barrier(worker);
    for (struct abreast team = {0}; next_items(worker, node->own, &team);)
        run_backward(worker, node, &team);
    barrier(worker);
    linear_backward(worker, node, route, NULL);
}

static void update_node(const struct worker *worker, struct node *node)
{
    const struct recurrent *own = node->own;
    size_t rows = worker->step->count, all_gates = node->gradient.columns;
    struct matrix gradient = {ROLE_GRADIENT, rows, all_gates, .values = own->from_state};
    struct matrix states = {ROLE_INPUTS, rows, own->size.directions * own->width,
                            .values = own->before};
    struct range mine = my_share(worker, all_gates, 1);
    linear_update(worker, node);
    update_bias(worker, parameter_of(node, STATE_BIAS), &gradient);
    for (size_t gate = mine.first, count; gate < mine.first + mine.count; gate += count) {
        count = smaller(mine.first + mine.count - gate, own->gate_width - gate % own->gate_width);
        count = smaller(count, worker->backend->scratch_size / own->width);
        struct tile tile = {gate, count, gate / own->gate_width * own->width, own->width};
        blas_gemm()->multiply(
            &(struct product){&gradient, &states, rows, tile, worker->scratch, own->width, false});
        update_parameter(worker, parameter_of(node, STATE_WEIGHT), gate * own->width,
                         flat_grid(count * own->width), worker->scratch);
    }
}

const struct node_kind cpu_recurrent = {create, forward, backward, update_node};
