/*
 * Enqueues a plan's stages and tasks as one chain of kernels. A task that overlaps runs beside the
 * kernel before it, and so does the next step's gather.
 */
#include "backend/cuda/network.h"

/* One of a graph's steps. */
struct enqueuing {
    const struct backend *backend;
    size_t place;
    struct batch batch;
    struct score *row_scores;
    bool training;
};

static struct enqueuing step_at(const struct backend *backend, size_t place, bool training)
{
    return (struct enqueuing){backend, place, backend->batches[place % 2],
                              backend->row_scores + place * backend->queue.rows, training};
}

static struct queue queue_for(const struct enqueuing *step, const struct stage *stage)
{
    return queue_of(step->backend, node_of(step->backend, stage), step->place);
}

static const void *outputs_of(const struct enqueuing *step, const struct stage *stage)
{
    if (!stage)
        return NULL;
    return stage->kind == STAGE_GATHER ? step->batch.inputs
                                       : node_of(step->backend, stage)->op.outputs;
}

static struct launch launch_of(const struct enqueuing *step, const struct node *node,
                               enum order order)
{
    const void *sources = outputs_of(step, node->stage->source);
    struct launch launch = {step->backend,
                            node,
                            queue_for(step, node->stage),
                            queue_for(step, node->stage->source),
                            node->op,
                            sources,
                            order,
                            step->training};
    launch.op.inputs = node->takes_patches ? node->patches : sources;
    launch.op.addend = outputs_of(step, node->stage->addend);
    return launch;
}

static struct gradient_sink sink_of(const struct backend *backend, const struct route *route)
{
    if (!route->to)
        return (struct gradient_sink){0};
    return (struct gradient_sink){
        .op = &node_of(backend, route->to)->op,
        .partial = values_of(backend, route->partial),
        .result = values_of(backend, route->result),
        .output_gradient = route->completes ? values_of(backend, route->to->output_gradient) : NULL,
        .completes = route->completes,
    };
}

static void gather(struct enqueuing step, enum order order)
{
    const struct backend *backend = step.backend;
    const struct plan *plan = &backend->plan;
    struct queue queue = queue_for(&step, plan->stages);
    struct layout layout = backend->nodes[0].op.output;
    queue.bf16 = !gathers_floats(backend);
    if (backend->timelines)
        gather_item_batch(&queue, order, &plan->transform, &plan->objective, backend->blocks,
                          layout, step.batch,
                          nodes_end(backend)[-1].timeline->frames_a_row == WHOLE_ITEM);
    else
        gather_batch(&queue, order, &plan->transform, &plan->objective, backend->blocks, layout,
                     step.batch);
}

/* The last step's updates are sure to be over only once one of our kernels has waited. */
static enum order forward_order(const struct backend *backend, const struct node *node)
{
    bool settled = node > backend->nodes + 1 && !node[-1].ends_in_library;
    return settled ? ORDER_WEIGHTS_FIRST : ORDER_AFTER;
}

/* The tasks begin with the loss's, and then come the head's, from the top down. */
static void train_through_head(const struct enqueuing *step, const struct node *first)
{
    const struct backend *backend = step->backend;
    struct head head = {.count = backend->head};
    for (size_t i = 0; i < head.count; i++)
        head.ops[i] = launch_of(step, first + i, ORDER_AFTER).op;
    for (size_t i = 0; i <= head.count; i++)
        head.sinks[i] = sink_of(backend, &backend->plan.tasks[head.count - i].route);
    struct queue queue = queue_for(step, first->stage);
    if (backend->head_is_sliced)
        train_sliced_head(&queue, &backend->parameters, &backend->plan.objective,
                          step->batch.targets, &head, step->row_scores);
    else
        train_head(&queue, forward_order(backend, first), &backend->parameters,
                   &backend->plan.objective, step->batch.targets, &head, step->row_scores);
}

static int run_task(const struct enqueuing *step, const struct task *task)
{
    const struct backend *backend = step->backend;
    struct gradient_sink sink = sink_of(backend, &task->route);
    if (task->kind == TASK_PASS) {
        struct queue queue = queue_for(step, task->route.to);
        pass_gradient(&queue, values_of(backend, task->passed), &sink);
    } else if (task->kind == TASK_APPLY_STORED) {
        struct queue queue = queue_for(step, backend->plan.stages);
        apply_stored(&queue, &backend->parameters, &backend->stored);
        return backend->stored.directions[0] ? muon_update(backend, &queue) : 0;
    } else {
        const struct node *node = node_of(backend, task->stage);
        struct launch launch = launch_of(step, node, task->overlaps ? ORDER_BESIDE : ORDER_AFTER);
        if (task->kind == TASK_BACKWARD)
            return node->kind->backward(&launch, sink.op ? &sink : NULL);
        if (node->kind->update)
            node->kind->update(&launch);
    }
    return 0;
}

/*
 * A kernel that runs beside another ends after it, so the next must wait for two in turn. Among the
 * last updates that costs nothing, if those outlast the gather: as a large perceptron's do.
 */
static bool gathers_last(const struct enqueuing *step)
{
    enum { MANY_WEIGHTS = 1 << 20 };
    const struct backend *backend = step->backend;
    return step->training && backend->plan.updates == UPDATE_FUSED &&
           backend->plan.stages[1].kind == STAGE_DENSE && backend->parameters.count >= MANY_WEIGHTS;
}

/* `next` is NULL in a graph's last step. */
static int enqueue_step(const struct enqueuing *step, const struct enqueuing *next,
                        bool log_posteriors)
{
    const struct backend *backend = step->backend;
    const struct plan *plan = &backend->plan;
    const struct node *head = nodes_end(backend) - (step->training ? backend->head : 0);
    const struct node *unfused_end = backend->head_is_sliced ? nodes_end(backend) : head;
    const struct enqueuing *early = gathers_last(step) ? NULL : next;
    for (const struct node *node = backend->nodes + 1; node < unfused_end; node++) {
        struct launch launch = launch_of(step, node, forward_order(backend, node));
        if (node->kind->forward(&launch) < 0)
            return -1;
        if (early && !node->ends_in_library) {
            gather(*early, ORDER_BESIDE);
            early = NULL;
        }
    }
    struct gradient_sink sink = sink_of(backend, &plan->tasks[0].route);
    struct queue last = queue_for(step, plan_last(plan));
    if (head < nodes_end(backend))
        train_through_head(step, head);
    else if (plan->blank >= 0)
        compute_ctc_loss(&last, &backend->ctc, &sink, step->row_scores, step->training);
    else
        compute_loss(&last, &plan->objective, step->batch.targets, &sink, step->row_scores,
                     log_posteriors);
    if (early)
        gather(*early, ORDER_BESIDE);
    for (size_t i = 1; step->training && i < plan->task_count; i++)
        if (!plan->tasks[i].in_head && run_task(step, &plan->tasks[i]) < 0)
            return -1;
    if (next && gathers_last(step))
        gather(*next, ORDER_BESIDE);
    return 0;
}

int enqueue_steps(const struct backend *backend, size_t count, enum purpose purpose)
{
    bool training = purpose == FOR_TRAINING;
    fetch_steps(&backend->queue, backend->steps, backend->host_steps, count, backend->cursor);
    for (size_t i = 0; i < backend->timeline_count; i++)
        lay_out_items(&backend->queue, &backend->timelines[i], backend->steps, count,
                      backend->blocks, backend->setup.augmentation);
    gather(step_at(backend, 0, training), ORDER_STRICT);
    for (size_t place = 0; place < count; place++) {
        struct enqueuing step = step_at(backend, place, training);
        struct enqueuing next = step_at(backend, place + 1, training);
        if (enqueue_step(&step, place + 1 < count ? &next : NULL, purpose == FOR_OUTPUTS) < 0)
            return -1;
    }
    deliver_scores(&backend->queue, backend->row_scores, backend->host_scores, count,
                   backend->cursor);
    return cuda_check(cudaGetLastError(), "starting a kernel");
}
