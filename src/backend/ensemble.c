#include "backend/ensemble.h"

#include <stdlib.h>

#include "backend/packing.h"
#include "base/pool.h"

/* Fewer rows than this are predicted before another thread could be woken. */
enum { ROWS_WORTH_THREADS = 8 };

/* The examples of a block that one member is given, or else the items. */
struct selection {
    struct example *examples;
    float *targets;
    size_t example_capacity, target_capacity;
    size_t count, out_of;
    struct item *items;
    size_t item_capacity;
    struct item_order order;
};

/* What a member has of one of the loop's steps. */
struct share {
    double answers; /* that its loss is a sum over */
    double rows;    /* of the loop's, for which it stands */
};

struct member {
    struct model model; /* a view of the whole */
    struct backend *backend;
    struct selection slots[BLOCK_SLOTS];
    struct step *steps;
    struct share *shares;
    struct score *scores;
    struct totals_of_rows totals;
    float *outputs;
    char error[ERROR_SIZE];
};

struct ensemble {
    const struct backend_table *table;
    struct backend_setup setup;
    uint32_t held_lots;
    size_t views;
    bool takes_items;
    struct member *members;
    size_t count;
    struct pool *pool;
    struct arena arena;
};

/* One call, as each member is to make it. */
struct call {
    struct ensemble *ensemble;
    int (*work)(const struct call *call, struct member *member);
    const struct step *steps;
    size_t slot, count;
};

static void work_on_share(void *context, size_t thread)
{
    const struct call *call = context;
    const struct ensemble *ensemble = call->ensemble;
    for (size_t i = thread; i < ensemble->count; i += pool_size(ensemble->pool))
        if (call->work(call, &ensemble->members[i]) < 0)
            snprintf(ensemble->members[i].error, ERROR_SIZE, "%s", error_message());
}

static int in_turn(struct call call)
{
    for (size_t i = 0; i < call.ensemble->count; i++)
        if (call.work(&call, &call.ensemble->members[i]) < 0)
            return -1;
    return 0;
}

static int side_by_side(struct call call)
{
    pool_run(call.ensemble->pool, work_on_share, &call);
    for (size_t i = 0; i < call.ensemble->count; i++)
        if (*call.ensemble->members[i].error)
            return failure("%s", call.ensemble->members[i].error);
    return 0;
}

static int create_members(struct ensemble *ensemble)
{
    struct backend_setup setup = ensemble->setup;
    const struct model *whole = setup.model;
    struct arena *arena = &ensemble->arena;
    size_t threads = setup.threads ? setup.threads : usable_cores(), count = whole->members;
    if (count > 1)
        setup.threads = larger(threads / count, 1);
    ensemble->pool = pool_create(smaller(threads, count));
    ensemble->members = arena_allocate(arena, count, sizeof *ensemble->members);
    while (ensemble->pool && !arena->failed && ensemble->count < count) {
        struct member *member = &ensemble->members[ensemble->count];
        member->model = model_member(whole, ensemble->count);
        member->steps = arena_allocate(arena, MOST_STEPS_AT_ONCE, sizeof *member->steps);
        member->shares = arena_allocate(arena, MOST_STEPS_AT_ONCE, sizeof *member->shares);
        member->scores = arena_allocate(arena, MOST_STEPS_AT_ONCE, sizeof *member->scores);
        member->outputs = arena_allocate(
            arena, ensemble->views * setup.batch * model_output_count(whole), sizeof(float));
        setup.model = &member->model;
        if (!(member->backend = ensemble->table->create(&setup)))
            return -1;
        ensemble->count++;
    }
    return !ensemble->pool || arena->failed ? -1 : 0;
}

struct ensemble *ensemble_create(const struct backend_table *table,
                                 const struct backend_setup *setup, double holdout)
{
    struct ensemble *ensemble = allocate(1, sizeof *ensemble);
    if (!ensemble)
        return NULL;
    *ensemble = (struct ensemble){table, *setup, .held_lots = (uint32_t)(holdout * LOTS),
                                  larger(setup->views, 1), model_takes_items(setup->model)};
    if (create_members(ensemble) == 0)
        return ensemble;
    ensemble_destroy(ensemble);
    return NULL;
}

void ensemble_destroy(struct ensemble *ensemble)
{
    if (!ensemble)
        return;
    for (struct member *member = ensemble->members; member < ensemble->members + ensemble->count;
         member++) {
        ensemble->table->destroy(member->backend);
        for (size_t slot = 0; slot < BLOCK_SLOTS; slot++) {
            free(member->slots[slot].examples);
            free(member->slots[slot].targets);
            free(member->slots[slot].items);
            item_order_free(&member->slots[slot].order);
        }
    }
    pool_destroy(ensemble->pool);
    arena_free(&ensemble->arena);
    free(ensemble);
}

static int put_state(const struct call *call, struct member *member)
{
    return call->ensemble->table->put_state(member->backend);
}

static int get_state(const struct call *call, struct member *member)
{
    return call->ensemble->table->get_state(member->backend);
}

int ensemble_put_state(struct ensemble *ensemble)
{
    return side_by_side((struct call){ensemble, .work = put_state});
}

int ensemble_get_state(struct ensemble *ensemble)
{
    return side_by_side((struct call){ensemble, .work = get_state});
}

static bool is_held_out(const struct ensemble *ensemble, size_t number, uint16_t lot)
{
    return (lot - (uint32_t)(number * LOTS / ensemble->count)) % LOTS < ensemble->held_lots;
}

/* Makes `block` one of just the examples that a member keeps, or holds out. */
static int select_rows(const struct ensemble *ensemble, size_t number, struct selection *selection,
                       struct block *block, bool held_out)
{
    size_t width = ensemble->setup.model->targets.count, count = 0;
    if (RESERVE(selection->examples, selection->example_capacity, block->count) < 0 ||
        RESERVE(selection->targets, selection->target_capacity, block->count * width) < 0)
        return -1;
    for (size_t i = 0; i < block->count; i++) {
        if (is_held_out(ensemble, number, block->lots[i]) != held_out)
            continue;
        for (size_t target = 0; target < width; target++)
            selection->targets[count * width + target] = block->targets[i * width + target];
        selection->examples[count++] = block->examples[i];
    }
    block->examples = selection->examples;
    block->targets = width ? selection->targets : NULL;
    block->count = count;
    return 0;
}

/* Likewise. An item goes by its first example's lot. */
static int select_items(const struct ensemble *ensemble, size_t number, struct selection *selection,
                        struct block *block, bool held_out)
{
    size_t count = 0;
    if (RESERVE(selection->items, selection->item_capacity, block->item_count) < 0)
        return -1;
    for (const struct item *item = block->items; item < block->items + block->item_count; item++)
        if (is_held_out(ensemble, number, block->lots[item->first]) == held_out)
            selection->items[count++] = *item;
    block->items = selection->items;
    block->item_count = count;
    return 0;
}

/* In turn, since the pool may be training on another slot. */
int ensemble_load(struct ensemble *ensemble, size_t slot, const struct block *block,
                  enum rows_wanted wanted)
{
    for (size_t i = 0; i < ensemble->count; i++) {
        struct selection *selection = &ensemble->members[i].slots[slot];
        struct block own = *block;
        if (wanted != ROWS_ALL && (ensemble->takes_items ? select_items : select_rows)(
                                      ensemble, i, selection, &own, wanted == ROWS_HELD_OUT) < 0)
            return -1;
        if (item_order_load(&selection->order, own.items, own.item_count) < 0 ||
            ensemble->table->load(ensemble->members[i].backend, slot, &own) < 0)
            return -1;
        selection->count = ensemble->takes_items ? block->planned_rows : own.count;
        selection->out_of = ensemble->takes_items ? block->planned_rows : block->count;
    }
    return 0;
}

/* Makes `*step`, which counts all of a block's rows, a member's own. */
static struct share take_share(const struct ensemble *ensemble, struct selection *rows,
                               struct step *step)
{
    if (ensemble->takes_items) {
        struct item_sums sums = item_order_cut(&rows->order, step, rows->out_of);
        double part = (double)sums.rows / fmax((double)item_order_total(&rows->order).rows, 1);
        return (struct share){(double)sums.answers, part * (double)rows->out_of};
    }
    size_t whole = step->count, end = (step->first + whole) * rows->count / rows->out_of;
    step->first = step->first * rows->count / rows->out_of;
    step->count = end - step->first;
    return (struct share){step->count, (double)whole};
}

/* The first member has the run's own random numbers. One with no share of a step passes over it. */
static int train(const struct call *call, struct member *member)
{
    uint32_t salt = scramble((uint32_t)(member - call->ensemble->members));
    size_t count = 0;
    for (size_t i = 0; i < call->count; i++) {
        struct step *step = &member->steps[count];
        *step = call->steps[i];
        step->order_key += salt;
        step->noise_key += salt;
        member->shares[i] = take_share(call->ensemble, &member->slots[step->slot], step);
        count += step->count > 0;
    }
    return call->ensemble->table->train(member->backend, member->steps, count, member->scores);
}

int ensemble_train(struct ensemble *ensemble, const struct step *steps, size_t count,
                   struct score *scores)
{
    if (side_by_side((struct call){ensemble, train, steps, .count = count}) < 0)
        return -1;
    size_t taken[MOST_MEMBERS] = {0};
    for (size_t i = 0; i < count; i++) {
        struct totals_of_rows sum = {0};
        double rows = 0;
        for (size_t number = 0; number < ensemble->count; number++) {
            const struct member *member = &ensemble->members[number];
            struct share share = member->shares[i];
            struct score score =
                share.answers > 0 ? member->scores[taken[number]++] : (struct score){0};
            sum = (struct totals_of_rows){sum.rows + share.answers, sum.loss + score.loss,
                                          sum.correct + score.correct};
            rows += share.rows;
        }
        double gain = rows / (double)ensemble->count / fmax(sum.rows, 1);
        scores[i] = (struct score){(float)(gain * sum.loss), (float)(gain * sum.correct)};
    }
    return 0;
}

static int score(const struct call *call, struct member *member)
{
    struct selection *rows = &member->slots[call->slot];
    size_t batch = call->ensemble->setup.batch, end = smaller(call->count, rows->count);
    batch -= call->ensemble->setup.overrun;
    member->totals = (struct totals_of_rows){0};
    for (size_t row = 0; row < end;) {
        size_t steps = 0;
        for (; steps < MOST_STEPS_AT_ONCE && row < end; row += batch) {
            struct step *step = &member->steps[steps];
            *step = (struct step){call->slot, row, .count = smaller(batch, end - row)};
            member->totals.rows += call->ensemble->takes_items
                                       ? take_share(call->ensemble, rows, step).answers
                                       : step->count;
            steps += step->count > 0;
        }
        if (call->ensemble->table->forward(member->backend, member->steps, steps, member->scores,
                                           NULL) < 0)
            return -1;
        for (size_t i = 0; i < steps; i++) {
            member->totals.loss += member->scores[i].loss;
            member->totals.correct += member->scores[i].correct;
        }
    }
    return 0;
}

int ensemble_score(struct ensemble *ensemble, size_t slot, size_t rows,
                   struct totals_of_rows *totals)
{
    if (side_by_side((struct call){ensemble, score, .slot = slot, .count = rows}) < 0)
        return -1;
    for (size_t i = 0; i < ensemble->count; i++) {
        totals->rows += ensemble->members[i].totals.rows / (double)ensemble->count;
        totals->loss += ensemble->members[i].totals.loss / (double)ensemble->count;
        totals->correct += ensemble->members[i].totals.correct / (double)ensemble->count;
    }
    return 0;
}

static int predict(const struct call *call, struct member *member)
{
    for (size_t view = 0; view < call->ensemble->views; view++)
        member->steps[view] = (struct step){call->slot, .count = call->count, .view = view};
    return call->ensemble->table->forward(member->backend, member->steps, call->ensemble->views,
                                          member->scores, member->outputs);
}

/* A member's views lie `size` outputs apart. */
static float mean_output(const struct ensemble *ensemble, size_t place, size_t size,
                         bool logarithms)
{
    size_t views = ensemble->views, count = ensemble->count * views;
    float most = ensemble->members[0].outputs[place], sum = 0;
    if (count == 1)
        return most;
    for (size_t i = 1; i < count; i++)
        most = fmaxf(most, ensemble->members[i / views].outputs[i % views * size + place]);
    for (size_t i = 0; i < count; i++) {
        float output = ensemble->members[i / views].outputs[i % views * size + place];
        sum += logarithms ? expf(output - most) : output;
    }
    return logarithms ? most + logf(sum / (float)count) : sum / (float)count;
}

int ensemble_predict(struct ensemble *ensemble, size_t slot, size_t rows, float *outputs)
{
    const struct model *model = ensemble->setup.model;
    struct call call = {ensemble, predict, .slot = slot, .count = ensemble->takes_items ? 1 : rows};
    if ((rows < ROWS_WORTH_THREADS ? in_turn(call) : side_by_side(call)) < 0)
        return -1;
    bool logarithms = model_ends_in_softmax(model);
    size_t size = rows * model_output_count(model);
    for (size_t place = 0; place < size; place++)
        outputs[place] = mean_output(ensemble, place, size, logarithms);
    return 0;
}
