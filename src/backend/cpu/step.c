#include "backend/cpu/step.h"

#include "kernels/network/cpu/gather.h"
#include "kernels/network/cpu/loss.h"

enum { CACHE_LINE = 64, ROWS_AHEAD = 4, MOST_BYTES_AHEAD = 2048 };

static const struct span *span_of(const struct block *block, size_t row)
{
    const struct span *span = block->spans;
    for (size_t count = block->span_count; count > 1; count -= count / 2)
        span += span[count / 2].first <= row ? count / 2 : 0;
    return span;
}

static size_t row_bytes(const struct input_transform *transform, const struct span *span)
{
    return transform->frame * (transform->gray ? 3 : 1) * dtype_size(span->type);
}

static const char *row_in(const struct input_transform *transform, const struct span *span,
                          size_t row)
{
    return (const char *)span->values + (row - span->first) * row_bytes(transform, span);
}

/* Shuffled rows come from all over memory, where no hardware prefetcher can foresee them. */
static void fetch_early(const struct input_transform *transform, const struct block *block,
                        struct example example)
{
    size_t first = example.row - example.before;
    const struct span *span = span_of(block, first);
    size_t rows = smaller(example.before + example.after + 1, span->first + span->count - first);
    size_t size = smaller(rows * row_bytes(transform, span), MOST_BYTES_AHEAD);
    const char *bytes = row_in(transform, span, first);
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch(bytes + at);
}

void gather_row(const struct input_transform *transform, const struct block *block,
                struct example example, float *to)
{
    const struct span *span = span_of(block, example.row - example.before);
    int32_t context = (int32_t)transform->context;
    for (int32_t offset = -context; offset <= context; offset++, to += transform->frame) {
        size_t row = neighbour(example, offset);
        span += row == span->first + span->count;
        gather_frame(to, row_in(transform, span, row), (enum stored)span->type, transform);
    }
}

static void gather(const struct worker *worker)
{
    const struct backend *backend = worker->backend;
    const struct step *step = worker->step;
    const struct input_transform *transform = &backend->plan.transform;
    const struct block *block = &backend->blocks[step->slot];
    size_t width = extent_size(backend->plan.stages[0].output);
    struct range mine = my_share(worker, step->count, 1);
    size_t end = mine.first + mine.count;
    for (size_t row = mine.first; row < end; row++) {
        backend->examples[row] = step_example(step, row, block->count);
        __builtin_prefetch(&block->examples[backend->examples[row]]);
    }
    for (size_t row = mine.first; row < end; row++) {
        if (row + ROWS_AHEAD < end)
            fetch_early(transform, block, block->examples[backend->examples[row + ROWS_AHEAD]]);
        float *to = backend->nodes[0].outputs + row * width;
        struct example example = block->examples[backend->examples[row]];
        struct motion motion = motion_of(transform, step, row, example);
        bool moves = !is_still(motion);
        gather_row(transform, block, example, moves ? worker->scratch : to);
        if (moves)
            move_image(to, worker->scratch, transform, motion);
    }
}

static void compute_loss(const struct worker *worker, struct node *last, float *outputs)
{
    const struct backend *backend = worker->backend;
    const struct step *step = worker->step;
    const struct block *block = &backend->blocks[step->slot];
    size_t width = backend->plan.objective.outputs;
    bool pooled = last->timeline && last->timeline->frames_a_row == WHOLE_ITEM;
    struct range mine = my_share(worker, step->count, 1);
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        size_t example = pooled ? backend->items[row].first : backend->examples[row];
        size_t place = row * width;
        struct target target =
            target_of(&backend->plan.objective, step, block->examples[example].label,
                      block->targets ? block->targets + example * width : NULL);
        float log_sum;
        backend->row_scores[row] =
            row_loss(&backend->plan.objective, target, last->outputs + place,
                     last->gradient.values + place, 1 / (float)step->count, &log_sum);
        for (size_t i = place; outputs && i < place + width; i++)
            outputs[i] = last->outputs[i] - log_sum;
    }
    if (step->training)
        finish_gradient(worker, &backend->plan.tasks[0].route, mine.first * width,
                        mine.count * width);
}

static struct score add_scores(const struct score *scores, size_t count)
{
    double loss = 0, correct = 0;
    for (size_t i = 0; i < count; i++) {
        loss += scores[i].loss;
        correct += scores[i].correct;
    }
    return (struct score){(float)loss, (float)correct};
}

void step_pack_weights(const struct worker *worker)
{
    const struct backend *backend = worker->backend;
    for (struct node *node = backend->nodes; node < backend->nodes + backend->plan.stage_count;
         node++)
        if (node->weights.values)
            pack(&node->weights, my_tile(worker, &node->weights));
}

static void pass_gradient(const struct worker *worker, const struct task *task)
{
    const float *from = values_of(worker->backend, task->passed);
    float *to = values_of(worker->backend, task->route.result);
    struct range mine = my_share(worker, worker->step->count, 1);
    size_t size = extent_size(task->route.to->output);
    for (size_t place = mine.first * size; place < (mine.first + mine.count) * size;
         place += size) {
        memcpy(to + place, from + place, size * sizeof *to);
        finish_gradient(worker, &task->route, place, size);
    }
}

static struct worker at_node(const struct worker *worker, const struct node *node)
{
    struct worker view = *worker;
    view.step = node->timeline ? &node->timeline->step : worker->step;
    return view;
}

static void run_task(const struct worker *worker, const struct task *task)
{
    if (task->kind == TASK_PASS) {
        struct worker view = at_node(worker, node_of(worker->backend, task->route.to));
        pass_gradient(&view, task);
    } else if (task->kind == TASK_APPLY_STORED) {
        update_stored(worker);
        barrier(worker);
        step_pack_weights(worker);
    } else {
        struct node *node = node_of(worker->backend, task->stage);
        struct worker view = at_node(worker, node);
        if (task->kind == TASK_UPDATE && node->kind->update)
            node->kind->update(&view, node);
        if (task->kind == TASK_BACKWARD && node->kind->backward)
            node->kind->backward(&view, node, &task->route);
    }
}

size_t step_run(const struct worker *worker, struct score *score, float *outputs)
{
    const struct backend *backend = worker->backend;
    const struct plan *plan = &backend->plan;
    struct node *last = node_of(backend, plan_last(plan));
    (backend->timelines ? gather_items : gather)(worker);
    barrier(worker);
    struct worker view = *worker;
    for (struct node *node = backend->nodes + 1; node <= last; node++) {
        view = at_node(worker, node);
        node->kind->forward(&view, node);
        barrier(worker);
    }
    size_t rows = view.step->count;
    (plan->blank >= 0 ? compute_transcript_loss : compute_loss)(&view, last, outputs);
    barrier(worker);
    if (worker->member == 0)
        *score = add_scores(backend->row_scores, plan->blank >= 0 ? backend->item_count : rows);
    for (size_t i = 1; worker->step->training && i < plan->task_count; i++) {
        run_task(worker, &plan->tasks[i]);
        if (i + 1 == plan->task_count || !plan->tasks[i + 1].overlaps)
            barrier(worker);
    }
    return rows;
}
