/*
 * The order of a step's kernels. They form one chain, in which each weight gradient, and the next
 * step's gather, run beside a kernel that they do not depend on:
 *
 *     forward 1 - forward 2 - forward 3 - loss - backward 3 - backward 2 - learn 1
 *     gather                                                  learn 3      learn 2
 *
 * An op learns only after its backward kernel, which needs the weights as they were. Where the
 * last ops are narrow, one kernel does all from their forward to their backward.
 */
#include "backend/cuda/network.h"

struct enqueuing {
    const struct backend *backend;
    struct queue queue;
    struct batch batch;
    bool training;
};

static struct op unit_of(const struct enqueuing *step, const struct node *node)
{
    struct op op = node->op;
    if (node == step->backend->nodes)
        op.inputs = step->batch.inputs;
    return op;
}

static int multiply_in_library(const struct enqueuing *step, const struct library_product *product,
                               const struct op *op, const void *values, void *result)
{
    const struct backend *backend = step->backend;
    const char *weights = backend->parameters.weights;
    weights += (size_t)op->weight * (step->queue.bf16 ? 2 : 4);
    return library_multiply(&backend->library, product, values, weights, result,
                            step->queue.stream);
}

/* The last step's updates are sure to be over only once one of our kernels has waited. */
static enum order forward_order(const struct enqueuing *step, const struct node *node)
{
    bool settled = node > step->backend->nodes && !node[-1].forward_is_finished;
    return settled ? ORDER_WEIGHTS_FIRST : ORDER_AFTER;
}

static int forward(const struct enqueuing *step, const struct node *node)
{
    const struct parameters *parameters = &step->backend->parameters;
    struct op op = unit_of(step, node);
    if (node->stage->kind == STAGE_POOL) {
        pooling_forward(&step->queue, &op);
    } else if (node->stage->kind == STAGE_BATCHNORM) {
        batchnorm_forward(&step->queue, parameters, &op, step->training);
    } else if (!node->forward) {
        gemm_forward(&step->queue, forward_order(step, node), parameters, &op);
    } else if (node->forward_is_finished) {
        return multiply_in_library(step, node->forward, &op, op.inputs, op.outputs);
    } else {
        if (multiply_in_library(step, node->forward, &op, op.inputs, op.scratch) < 0)
            return -1;
        finish_forward(&step->queue, parameters, &op);
    }
    return 0;
}

/* Each way through this ends in a kernel of ours that waits, so another can run beside it. */
static int backward(const struct enqueuing *step, const struct node *node)
{
    const struct backend *backend = step->backend;
    struct op op = unit_of(step, node);
    const struct op *below =
        node > &backend->nodes[backend->plan.first_trained] ? &node[-1].op : NULL;
    if (node->stage->kind == STAGE_POOL) {
        pooling_backward(&step->queue, &op, below);
    } else if (node->stage->kind == STAGE_BATCHNORM) {
        batchnorm_backward(&step->queue, &backend->parameters, &op, below);
    } else if (!below) {
        gemm_update_weights(&step->queue, ORDER_AFTER, &backend->parameters, &op);
    } else if (!node->backward) {
        gemm_backward(&step->queue, ORDER_WEIGHTS_FIRST, &backend->parameters, &op, below);
    } else {
        if (multiply_in_library(step, node->backward, &op, op.gradient, op.scratch) < 0)
            return -1;
        finish_backward(&step->queue, &op, below);
    }
    return 0;
}

static void through_head(const struct enqueuing *step, const struct node *first,
                         struct score *scores)
{
    const struct backend *backend = step->backend;
    struct op ops[MOST_HEAD_OPS];
    for (size_t i = 0; i < backend->head; i++)
        ops[i] = first[i].op;
    train_head(&step->queue, forward_order(step, first), &backend->parameters, &backend->objective,
               step->batch.targets, &first[-1].op, ops, backend->head, scores);
}

static int train(const struct enqueuing *step)
{
    const struct backend *backend = step->backend;
    const struct node *learnt = backend->nodes + backend->plan.count;
    for (size_t above = backend->plan.count - backend->head; above > backend->plan.first_trained;
         above--) {
        if (backward(step, &backend->nodes[above - 1]) < 0)
            return -1;
        for (const struct node *node = &backend->nodes[above]; node < learnt; node++)
            if (node->stage->kind <= STAGE_CONV)
                gemm_update_weights(&step->queue, ORDER_BESIDE, &backend->parameters, &node->op);
        learnt = &backend->nodes[above];
    }
    if (backend->setup.clip > 0)
        update_stored(&step->queue, &backend->parameters, backend->setup.clip, backend->squares);
    return 0;
}

static struct enqueuing step_of(const struct backend *backend, size_t place, bool training)
{
    struct enqueuing step = {backend, backend->queue, backend->batches[place % 2], training};
    step.queue.step = backend->steps + place;
    return step;
}

static void gather(struct enqueuing step, enum order order)
{
    const struct backend *backend = step.backend;
    gather_batch(&step.queue, order, &backend->plan.transform, &backend->objective, backend->blocks,
                 backend->nodes[0].op.input, step.batch);
}

int series_enqueue(const struct backend *backend, size_t count, enum series_kind kind)
{
    const struct node *last = &backend->nodes[backend->plan.count - 1];
    bool training = kind == SERIES_TRAINING;
    const struct node *head = last + 1 - (training ? backend->head : 0);
    fetch_steps(&backend->queue, backend->steps, backend->host_steps, count, backend->cursor);
    gather(step_of(backend, 0, training), ORDER_STRICT);
    for (size_t place = 0; place < count; place++) {
        struct enqueuing step = step_of(backend, place, training);
        bool gathered = place + 1 == count;
        for (const struct node *node = backend->nodes; node < head; node++) {
            if (forward(&step, node) < 0)
                return -1;
            if (!gathered && !node->forward_is_finished)
                gather(step_of(backend, place + 1, training), ORDER_BESIDE);
            gathered |= !node->forward_is_finished;
        }
        struct score *scores = backend->row_scores + place * step.queue.rows;
        if (head <= last)
            through_head(&step, head, scores);
        else
            compute_loss(&step.queue, &backend->objective, step.batch.targets, &last->op, scores,
                         kind == SERIES_OUTPUTS);
        if (!gathered)
            gather(step_of(backend, place + 1, training), ORDER_BESIDE);
        if (training && train(&step) < 0)
            return -1;
    }
    deliver_scores(&backend->queue, backend->row_scores, backend->host_scores, count,
                   backend->cursor);
    return cuda_check(cudaGetLastError(), "starting a kernel");
}
