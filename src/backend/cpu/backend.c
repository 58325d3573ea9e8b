/* backend.h on CPU threads. */
#include <stdlib.h>

#include "backend/cpu/step.h"

/* With less arithmetic a step than this for each, threads spend longer meeting than working. */
static const double LEAST_MULTIPLIES = 200e3;

static int init_device(void)
{
    return 0;
}

static const struct gemm *choose_gemm(enum precision precision, bool many_zeros)
{
    for (enum bf16_kind kind = BF16_AMX; precision != PRECISION_FP32 && kind > BF16_PORTABLE;
         kind--)
        if (bf16_gemm(kind))
            return bf16_gemm(kind);
    if (precision == PRECISION_BF16)
        return bf16_gemm(BF16_PORTABLE);
    return many_zeros && sparse_gemm() ? sparse_gemm() : blas_gemm();
}

static struct device_info device_info(void)
{
    bool fast = choose_gemm(PRECISION_AUTO, false) != blas_gemm();
    return (struct device_info){.precision = fast ? PRECISION_BF16 : PRECISION_FP32};
}

static bool ends_in_relu(const struct node *node)
{
    return node && node->stage->activation.function == ACTIVATION_RELU;
}

static size_t patch_size(const struct gemm *gemm)
{
    return gemm->patch_rows * gemm->patch_columns;
}

static void choose_gemms(struct backend *backend, struct node *node)
{
    enum precision precision = backend->setup.precision;
    node->forward_gemm = choose_gemm(precision, ends_in_relu(node->below));
    node->backward_gemm = choose_gemm(precision, ends_in_relu(node) || node->stage->window > 1);
    backend->scratch_size = larger(backend->scratch_size, larger(patch_size(node->forward_gemm),
                                                                 patch_size(node->backward_gemm)));
}

static size_t choose_threads(const struct backend_setup *setup, const struct plan *plan)
{
    double multiplies = 0;
    for (const struct stage *stage = plan->stages; stage < plan->stages + plan->count; stage++) {
        size_t weights = stage->layer->parameter_count ? stage->layer->parameters[WEIGHT].count : 0;
        size_t uses = stage->kind == STAGE_CONV ? stage->input.height * stage->input.width : 1;
        multiplies += (double)setup->batch * (double)(uses * weights);
    }
    size_t worthwhile = (size_t)fmin(1 + multiplies / LEAST_MULTIPLIES, MOST_THREADS);
    return setup->threads ? setup->threads : smaller(usable_cores(), worthwhile);
}

static void create_node(struct backend *backend, size_t place)
{
    const struct stage *stage = &backend->plan.stages[place];
    struct node *node = &backend->nodes[place];
    struct arena *arena = &backend->arena;
    size_t batch = backend->setup.batch, size = sizeof(float);
    size_t inputs = extent_size(stage->input), outputs = extent_size(stage->output);
    bool trainable = is_trainable(backend), last = place + 1 == backend->plan.count;
    *node = (struct node){
        .stage = stage,
        .below = place ? node - 1 : NULL,
        .above = last ? NULL : node + 1,
        .passes_gradient = trainable && place > backend->plan.first_trained,
        .inputs = {ROLE_INPUTS, batch, inputs,
                   .values =
                       place ? node[-1].outputs : arena_allocate(arena, batch * inputs, size)},
        .gradient = {ROLE_GRADIENT, batch, outputs, .values = NULL},
    };
    node->outputs = node->preactivation = arena_allocate(arena, batch * outputs, size);
    if (trainable && needs_preactivation(stage->activation))
        node->preactivation = arena_allocate(arena, batch * outputs, size);
    if (trainable || last)
        node->gradient.values = arena_allocate(arena, batch * outputs, size);
    if (stage->window > 1)
        node->argmax = arena_allocate(arena, batch * outputs, sizeof *node->argmax);
    if (stage->kind == STAGE_DENSE || stage->kind == STAGE_CONV) {
        choose_gemms(backend, node);
        struct shape shape = parameter_of(node, WEIGHT)->shape;
        node->weights =
            (struct matrix){ROLE_WEIGHTS, shape.axis[0], shape_size(&shape) / shape.axis[0],
                            .values = weights_of(backend, node, WEIGHT)};
    }
    if (kind_of(node)->create)
        kind_of(node)->create(backend, node);
}

static int create_arrays(struct backend *backend)
{
    const struct backend_setup *setup = &backend->setup;
    struct arena *arena = &backend->arena;
    backend->scratch_size = round_up(backend->plan.transform.frame, LANES);
    backend->examples = arena_allocate(arena, setup->batch, sizeof *backend->examples);
    backend->row_scores = arena_allocate(arena, setup->batch, sizeof *backend->row_scores);
    backend->nodes = arena_allocate(arena, backend->plan.count, sizeof *backend->nodes);
    if (setup->clip > 0) {
        backend->gradients = arena_allocate(arena, backend->model->trained_count, sizeof(float));
        backend->squares = arena_allocate(arena, backend->threads, sizeof *backend->squares);
    }
    for (size_t place = 0; !arena->failed && place < backend->plan.count; place++)
        create_node(backend, place);
    backend->scratch =
        arena_allocate(arena, backend->threads * backend->scratch_size, sizeof(float));
    return arena->failed ? failure_in("a batch of %zu rows", setup->batch) : 0;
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
        step_run(&worker, &job->scores[i], outputs);
        if (outputs)
            outputs += (size_t)worker.step->count * job->backend->objective.outputs;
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
    if (plan_create(&backend->plan, setup->model) < 0)
        return -1;
    backend->plan.transform.shift = setup->shift;
    backend->plan.transform.flip = setup->flip;
    backend->objective = (struct objective){model_output_count(setup->model), backend->plan.softmax,
                                            setup->smoothing, setup->class_weights};

    backend->threads = choose_threads(setup, &backend->plan);
    backend->pool = pool_create(backend->threads);
    return !backend->pool || create_arrays(backend) < 0 ? -1 : put_state(backend);
}

static struct backend *create(const struct backend_setup *setup)
{
    struct backend *backend = allocate(1, sizeof *backend);
    if (!backend)
        return NULL;
    *backend = (struct backend){.setup = *setup, .model = setup->model};
    if (set_up(backend) == 0)
        return backend;
    destroy(backend);
    return NULL;
}

const struct backend_table cpu_backend = {init_device, create,  put_state, get_state,  load,
                                          train,       forward, destroy,   device_info};
