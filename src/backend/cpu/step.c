#include "backend/cpu/step.h"

#include "kernels/network/cpu/gather.h"
#include "kernels/network/cpu/loss.h"

enum { CACHE_LINE = 64, ROWS_AHEAD = 4, MOST_BYTES_AHEAD = 2048 };

const struct node_kind *kind_of(const struct node *node)
{
    static const struct node_kind *const kinds[STAGE_KINDS] = {
        [STAGE_DENSE] = &dense_node,
        [STAGE_CONV] = &conv_node,
        [STAGE_BATCHNORM] = &batchnorm_node,
        [STAGE_POOL] = &pool_node,
    };
    return kinds[node->stage->kind];
}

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

static void gather_row(const struct input_transform *transform, const struct block *block,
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
    const struct matrix *inputs = &backend->nodes[0].inputs;
    struct range mine = my_share(worker, step->count, 1);
    size_t end = mine.first + mine.count;
    for (size_t row = mine.first; row < end; row++) {
        backend->examples[row] = step_example(step, row, block->count);
        __builtin_prefetch(&block->examples[backend->examples[row]]);
    }
    for (size_t row = mine.first; row < end; row++) {
        if (row + ROWS_AHEAD < end)
            fetch_early(transform, block, block->examples[backend->examples[row + ROWS_AHEAD]]);
        float *to = inputs->values + row * inputs->columns;
        struct motion motion = motion_of(transform, step, row);
        bool moves = motion.down || motion.right || motion.mirrored;
        gather_row(transform, block, block->examples[backend->examples[row]],
                   moves ? worker->scratch : to);
        if (moves)
            move_image(to, worker->scratch, transform, motion);
    }
}

static void compute_loss(const struct worker *worker, struct node *last, float *outputs)
{
    const struct backend *backend = worker->backend;
    const struct step *step = worker->step;
    const struct block *block = &backend->blocks[step->slot];
    size_t width = backend->objective.outputs;
    struct range mine = my_share(worker, step->count, 1);
    for (size_t row = mine.first; row < mine.first + mine.count; row++) {
        size_t example = backend->examples[row], place = row * width;
        struct target target = target_of(&backend->objective, step, block->examples[example].label,
                                         block->targets ? block->targets + example * width : NULL);
        float log_sum;
        backend->row_scores[row] =
            row_loss(&backend->objective, target, last->outputs + place,
                     last->gradient.values + place, 1 / (float)step->count, &log_sum);
        for (size_t i = place; outputs && i < place + width; i++)
            outputs[i] = last->outputs[i] - log_sum;
    }
    if (step->training)
        finish_gradient(worker, last, mine.first * width, mine.count * width);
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
    for (struct node *node = worker->backend->nodes; node; node = node->above)
        if (node->weights.values)
            pack(&node->weights, my_tile(worker, &node->weights));
    barrier(worker);
}

static void train(const struct worker *worker, struct node *last)
{
    const struct backend *backend = worker->backend;
    struct node *lowest = &backend->nodes[backend->plan.first_trained];
    for (struct node *node = last; node != lowest->below; node = node->below) {
        kind_of(node)->backward(worker, node);
        barrier(worker);
    }
    /* From the top down, so that the weights which the next step needs first are the warmest. */
    for (struct node *node = last; node != lowest->below; node = node->below)
        if (kind_of(node)->update_parameter)
            kind_of(node)->update_parameter(worker, node);
    barrier(worker);
    if (backend->gradients) {
        update_stored(worker);
        barrier(worker);
        step_pack_weights(worker);
    }
}

void step_run(const struct worker *worker, struct score *score, float *outputs)
{
    const struct backend *backend = worker->backend;
    struct node *last = &backend->nodes[backend->plan.count - 1];
    gather(worker);
    barrier(worker);
    for (struct node *node = backend->nodes; node <= last; node++) {
        kind_of(node)->forward(worker, node);
        barrier(worker);
    }
    compute_loss(worker, last, outputs);
    barrier(worker);
    if (worker->member == 0)
        *score = add_scores(backend->row_scores, worker->step->count);
    if (worker->step->training)
        train(worker, last);
}
