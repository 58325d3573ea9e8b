/*
 * The order of a step's work, and the arrays that each part of it reads and writes.
 *
 * A stage's update must wait for its own backward task, which needs the weights as they were. But
 * nothing in the step waits for the update, so it overlaps the task that comes next. The last task
 * is itself an update, and would only have to wait for one that began before it:
 *
 *     forward 1 ... forward 4 - loss - backward 4 - backward 3 - backward 2 - update 1
 *                                                   update 4                  updates 3 and 2
 */
#include "plan/workspace.h"

/* No stage needs more than these. */
enum { TASKS_A_STAGE = 3, ARRAYS_A_STAGE = 6 };

/* The gradient of a stage's outputs, while its readers are still adding to it. */
struct accumulator {
    size_t readers_done;
    struct array *partial;
};

struct scheduler {
    struct plan *plan;
    const struct plan_request *request;
    struct accumulator *accumulators; /* by the stage's number */
    size_t phase;
    size_t first_waiting; /* the first task whose update may be yet to come */
};

static struct array *use(const struct scheduler *scheduler, struct array *array)
{
    if (array)
        array->last_use = larger(array->last_use, scheduler->phase);
    return array;
}

static struct array *new_array(const struct scheduler *scheduler, struct extent extent)
{
    const struct plan_request *request = scheduler->request;
    struct array *array = &scheduler->plan->arrays[scheduler->plan->array_count++];
    if (request->pitch_of)
        extent.channels = request->pitch_of(extent.channels);
    *array =
        (struct array){.size = request->batch * extent_size(extent), .first_use = scheduler->phase};
    return use(scheduler, array);
}

static struct array *keep_apart(struct array *array)
{
    array->first_use = 0;
    array->last_use = SIZE_MAX;
    return array;
}

static void schedule_forward(struct scheduler *scheduler)
{
    const struct plan *plan = scheduler->plan;
    for (struct stage *stage = plan->stages + 1; stage <= plan_last(plan); stage++) {
        scheduler->phase++;
        use(scheduler, stage->source->outputs);
        if (stage->addend)
            use(scheduler, stage->addend->outputs);
        stage->preactivation = stage->outputs = new_array(scheduler, stage->output);
        if (plan->updates)
            keep_apart(stage->outputs);
        if (stage->needs_gradient && needs_preactivation(stage->activation))
            stage->preactivation = keep_apart(new_array(scheduler, stage->output));
    }
}

static struct accumulator *accumulator_of(const struct scheduler *scheduler,
                                          const struct stage *stage)
{
    return &scheduler->accumulators[stage - scheduler->plan->stages];
}

/* For one reader's share of the gradient of a stage's outputs. */
static struct route route_to(const struct scheduler *scheduler, struct stage *stage)
{
    struct accumulator *sum = accumulator_of(scheduler, stage);
    struct route route = {stage, use(scheduler, sum->partial),
                          .completes = ++sum->readers_done == stage->readers};
    bool unpools = route.completes && stage->pools && scheduler->request->unpools;
    route.result = sum->partial = new_array(scheduler, unpools ? stage->unpooled : stage->output);
    if (unpools)
        keep_apart(route.result); /* pixels that no window covers must stay zeros */
    if (route.completes)
        stage->gradient = route.result;
    if (route.completes && stage->activation.sum == SUM_LAST && stage->addend->needs_gradient)
        stage->output_gradient = new_array(scheduler, stage->output);
    return route;
}

static void add_task(const struct scheduler *scheduler, struct task task)
{
    scheduler->plan->tasks[scheduler->plan->task_count++] = task;
}

/* Those of the backward tasks before `end`. */
static void add_updates(struct scheduler *scheduler, size_t end, bool overlap)
{
    for (size_t place = scheduler->first_waiting; place < end; place++) {
        const struct task *task = &scheduler->plan->tasks[place];
        if (task->kind == TASK_BACKWARD && task->stage->learns) {
            use(scheduler, task->stage->gradient);
            add_task(scheduler, (struct task){TASK_UPDATE, task->stage, .overlaps = overlap});
        }
    }
    scheduler->first_waiting = end;
}

/* A task that reads `gradient`, and sends what it makes of it to `to`. */
static void add_gradient_task(struct scheduler *scheduler, struct task task, struct array *gradient,
                              struct stage *to)
{
    scheduler->phase += !task.in_head;
    use(scheduler, gradient);
    if (to->needs_gradient)
        task.route = route_to(scheduler, to);
    if (task.route.completes)
        to->completed_by = task.stage;
    add_task(scheduler, task);
    bool next_is_last = to->needs_gradient && !to->source->needs_gradient;
    if (!task.in_head && !next_is_last)
        add_updates(scheduler, scheduler->plan->task_count - 1, true);
}

/* The first share of a gradient can stay where it lies, unless it has to be worked on. */
static void pass(struct scheduler *scheduler, struct array *gradient, struct stage *to)
{
    struct accumulator *sum = accumulator_of(scheduler, to);
    bool alone = to->readers == 1;
    if (!to->needs_gradient)
        return;
    if (sum->partial || (alone && (to->pools || !is_linear(to->activation)))) {
        add_gradient_task(scheduler, (struct task){TASK_PASS, .passed = gradient}, gradient, to);
        return;
    }
    *sum = (struct accumulator){1, gradient};
    if (alone)
        to->gradient = gradient;
}

static void schedule_backward(struct scheduler *scheduler)
{
    const struct plan *plan = scheduler->plan;
    for (struct stage *stage = plan_last(plan); stage > plan->stages; stage--) {
        if (!stage->needs_gradient)
            continue;
        if (stage->addend)
            pass(scheduler, stage->output_gradient ? stage->output_gradient : stage->gradient,
                 stage->addend);
        bool in_head = stage + scheduler->request->head > plan_last(plan);
        if (stage->kind == STAGE_IDENTITY)
            pass(scheduler, stage->gradient, stage->source);
        else if (stage->source->needs_gradient || stage->learns)
            add_gradient_task(scheduler, (struct task){TASK_BACKWARD, stage, .in_head = in_head},
                              stage->gradient, stage->source);
    }
    scheduler->phase++;
    add_updates(scheduler, plan->task_count, false);
    if (plan->updates == UPDATE_STORED)
        add_task(scheduler, (struct task){.kind = TASK_APPLY_STORED});
}

int plan_schedule(struct plan *plan, const struct plan_request *request)
{
    struct arena *arena = &plan->arena;
    size_t stages = plan->stage_count;
    struct scheduler scheduler = {
        plan, request, .accumulators = arena_allocate(arena, stages, sizeof(struct accumulator))};
    plan->tasks = arena_allocate(arena, stages, TASKS_A_STAGE * sizeof *plan->tasks);
    plan->arrays = arena_allocate(arena, stages, ARRAYS_A_STAGE * sizeof *plan->arrays);
    if (arena->failed)
        return -1;
    schedule_forward(&scheduler);
    scheduler.phase++;
    use(&scheduler, plan_last(plan)->outputs);
    add_task(&scheduler, (struct task){TASK_LOSS, .route = route_to(&scheduler, plan_last(plan))});
    if (plan->updates)
        schedule_backward(&scheduler);
    return workspace_lay_out(plan);
}
