/* backend.h on CPU threads. */
#include <stdlib.h>

#include "backend/cpu/step.h"

static const struct node_kind *const node_kinds[STAGE_KINDS] = {
    [STAGE_EMBED] = &cpu_embed,         [STAGE_DENSE] = &cpu_dense,
    [STAGE_CONV] = &cpu_conv,           [STAGE_BATCHNORM] = &cpu_batchnorm,
    [STAGE_POOL] = &cpu_pool,           [STAGE_GLOBAL_POOL] = &cpu_pool,
    [STAGE_IDENTITY] = &cpu_identity,   [STAGE_TDNN] = &cpu_tdnn,
    [STAGE_RECURRENT] = &cpu_recurrent, [STAGE_TIMEPOOL] = &cpu_timepool,
};

/* With less arithmetic a step than this for each, threads spend longer waiting than working. */
static const double LEAST_MULTIPLIES = 200e3;

static int init_device(void)
{
    return 0;
}

static struct device_info device_info(void)
{
    bool fast = choose_gemm(PRECISION_AUTO, false) != blas_gemm();
    return (struct device_info){.precision = fast ? PRECISION_BF16 : PRECISION_FP32};
}

static size_t choose_threads(const struct backend_setup *setup, const struct plan *plan)
{
    double multiplies = (double)setup->batch * plan_multiplies(plan);
    size_t worthwhile = (size_t)fmin(1 + multiplies / LEAST_MULTIPLIES, MOST_THREADS);
    return setup->threads ? setup->threads : smaller(usable_cores(), worthwhile);
}

/* Where Winograd's method must be in fp32, it has to make up for what bf16 would gain. */
static double share_to_beat(const struct stage *stage, enum precision precision)
{
    const struct gemm *gemm = choose_gemm(precision, false);
    if (gemm == blas_gemm() || winograd_suits_bf16(stage, precision))
        return 1;
    return precision == PRECISION_BF16 ? 0 : gemm == bf16_gemm(BF16_AMX) ? 0.45 : 0.7;
}

static const struct node_kind *kind_for(const struct backend_setup *setup,
                                        const struct stage *stage)
{
    if (stage->kind != STAGE_CONV || setup->term_by_term)
        return node_kinds[stage->kind];
    if (suits_flat_conv(stage, setup))
        return &cpu_flat_conv;
    if (suits_blocked_conv(stage, setup))
        return &cpu_blocked_conv;
    bool by_winograd = winograd_share(stage, setup->batch) < share_to_beat(stage, setup->precision);
    return by_winograd ? &cpu_winograd : &cpu_conv;
}

static void create_node(struct backend *backend, const struct stage *stage)
{
    struct node *node = node_of(backend, stage);
    size_t batch = backend->setup.batch;
    *node = (struct node){
        .stage = stage,
        .kind = kind_for(&backend->setup, stage),
        .timeline = timeline_for(backend, stage->layer->output->frames_a_row),
        .inputs = {ROLE_INPUTS, batch, extent_size(stage->input),
                   .values = node_of(backend, stage->source)->outputs},
        .gradient = {ROLE_GRADIENT, batch, extent_size(stage->output),
                     .values = values_of(backend, stage->gradient)},
        .addend = stage->addend ? node_of(backend, stage->addend)->outputs : NULL,
        .outputs = values_of(backend, stage->outputs),
        .slopes = values_of(backend, stage->preactivation),
    };
    if (node->kind->create)
        node->kind->create(backend, node);
}

static int create_arrays(struct backend *backend)
{
    const struct plan *plan = &backend->plan;
    struct arena *arena = &backend->arena;
    size_t batch = backend->setup.batch;
    need_scratch(backend, plan->transform.frame);
    backend->examples = arena_allocate(arena, batch, sizeof *backend->examples);
    backend->row_scores = arena_allocate(arena, batch, sizeof *backend->row_scores);
    backend->nodes = arena_allocate(arena, plan->stage_count, sizeof *backend->nodes);
    backend->workspace = arena_allocate(arena, plan->workspace, sizeof(float));
    float *gathered =
        arena_allocate(arena, batch * extent_size(plan->stages[0].output), sizeof(float));
    if (plan->updates == UPDATE_STORED) {
        backend->gradients = arena_allocate(arena, backend->model->trained_count, sizeof(float));
        backend->squares = arena_allocate(arena, backend->threads, sizeof *backend->squares);
    }
    for (size_t i = 0; plan->updates && i < backend->model->parameter_count; i++)
        if (plan->rules[i].kind == RULE_ORTHOGONAL)
            need_shared(backend, muon_scratch(&backend->model->parameters[i]));
    if (model_takes_items(backend->model))
        create_item_arrays(backend);
    if (!arena->failed)
        backend->nodes[0] =
            (struct node){plan->stages, .timeline = timeline_for(backend, 1), .outputs = gathered};
    for (size_t place = 1; !arena->failed && place < plan->stage_count; place++)
        create_node(backend, &plan->stages[place]);
    backend->scratch =
        arena_allocate(arena, backend->threads * backend->scratch_size, sizeof(float));
    backend->shared = arena_allocate(arena, backend->shared_size, sizeof(float));
    return arena->failed ? failure_in("a batch of %zu rows", batch) : 0;
}

struct job {
    struct backend *backend;
    const struct step *steps;
    size_t count;
    struct score *scores;
    float *outputs;
};

static struct worker worker_of(struct backend *backend, size_t member)
{
    return (struct worker){backend, NULL, member,
                           backend->scratch + member * backend->scratch_size};
}

static void run_steps(void *context, size_t member)
{
    const struct job *job = context;
    struct worker worker = worker_of(job->backend, member);
    float *outputs = job->outputs;
    unsigned mode = subnormals_flush();
    for (size_t i = 0; i < job->count; i++) {
        worker.step = &job->steps[i];
        size_t rows = step_run(&worker, &job->scores[i], outputs);
        if (outputs)
            outputs += rows * job->backend->plan.objective.outputs;
    }
    subnormals_restore(mode);
}

static void pack_weights(void *context, size_t member)
{
    struct worker worker = worker_of(context, member);
    step_pack_weights(&worker);
}

static int put_state(struct backend *backend)
{
    pool_run(backend->pool, pack_weights, backend);
    backend->passes = 0;
    return 0;
}

static int get_state(struct backend *backend)
{
    (void)backend; /* the model's arrays are the ones that are trained */
    return 0;
}

static int load(struct backend *backend, size_t slot, const struct block *block)
{
    backend->blocks[slot] = *block;
    return 0;
}

static int forward(struct backend *backend, const struct step *steps, size_t count,
                   struct score *scores, float *outputs)
{
    pool_run(backend->pool, run_steps, &(struct job){backend, steps, count, scores, outputs});
    backend->passes += !backend->plan.updates && count > 0;
    return 0;
}

static int train(struct backend *backend, const struct step *steps, size_t count,
                 struct score *scores)
{
    return forward(backend, steps, count, scores, NULL);
}

static void destroy(struct backend *backend)
{
    pool_destroy(backend->pool);
    arena_free(&backend->arena);
    plan_free(&backend->plan);
    free(backend);
}

static int set_up(struct backend *backend)
{
    const struct backend_setup *setup = &backend->setup;
    struct plan_request request = {.batch = setup->batch};
    if (plan_create(&backend->plan, setup) < 0 || plan_schedule(&backend->plan, &request) < 0)
        return -1;
    backend->threads = choose_threads(setup, &backend->plan);
    backend->pool = pool_create(backend->threads);
    return !backend->pool || create_arrays(backend) < 0 ? -1 : put_state(backend);
}

static struct backend *create(const struct backend_setup *setup)
{
    struct backend *backend = allocate(1, sizeof *backend);
    if (!backend)
        return NULL;
    *backend =
        (struct backend){.setup = *setup, .model = setup->model, .vectors = best_vector_unit()};
    if (set_up(backend) == 0)
        return backend;
    destroy(backend);
    return NULL;
}

const struct backend_table cpu_backend = {
    .init_device = init_device,
    .create = create,
    .put_state = put_state,
    .get_state = get_state,
    .load = load,
    .train = train,
    .forward = forward,
    .destroy = destroy,
    .device_info = device_info,
    .batch_values = 1 << 22,
};
