/* Shapes the ops, and gives everything its place in one allocation on the device. */
#include "backend/cuda/network.h"

enum { ALIGNMENT = 256 };

/* Kernels index with 32 bits, and their quick division is exact up to here. */
static const size_t MOST_VALUES = (size_t)1 << 31;
/* From this many multiplications on, cuBLASLt's product beats ours with its fused epilogue. */
static const double LIBRARY_MULTIPLIES = 8e8;

static struct layout layout_of(struct extent extent)
{
    return (struct layout){extent.height, extent.width, extent.channels,
                           round_up(extent.channels, VEC8)};
}

/* Padding each pixel would multiply a gray image's size by eight, so do it only for a reason. */
static struct layout input_layout(const struct plan *plan)
{
    const struct stage *stage = plan->stages;
    while (stage->kind == STAGE_POOL && stage->window == 1)
        stage++;
    return layout_of(stage->kind == STAGE_DENSE ? (struct extent){1, 1, extent_size(stage->input)}
                                                : stage->input);
}

static size_t size_of(struct layout layout)
{
    return (size_t)layout.height * layout.width * layout.pitch;
}

/* A convolution's gradient is taken back through its pooling at once. */
static size_t gradient_size(const struct op *op)
{
    return op->kernel ? (size_t)layout_pixels(op->input) * op->output.pitch : size_of(op->output);
}

static int shape_units(struct backend *backend)
{
    struct layout layout = input_layout(&backend->plan);
    for (size_t i = 0; i < backend->plan.count; i++) {
        const struct stage *stage = &backend->plan.stages[i];
        bool only_activation = stage->kind == STAGE_POOL && stage->window == 1;
        struct op op = {layout, only_activation ? layout : layout_of(stage->output),
                        stage->kind == STAGE_CONV ? stage->layer->window.width : 0, stage->window,
                        .activation = stage->activation};
        if (larger(size_of(op.input), gradient_size(&op)) * backend->setup.batch >= MOST_VALUES)
            return failure("a batch of %zu rows has 2^31 values or more at %s; lower --batch",
                           backend->setup.batch, layer_text(stage->layer).text);
        backend->nodes[i] = (struct node){stage, .op = op};
        layout = op.output;
    }
    return 0;
}

static size_t take(size_t *used, size_t count)
{
    size_t first = *used;
    *used += round_up(count, ALIGNMENT);
    return first;
}

static int place_parameters(struct backend *backend)
{
    struct node *end = backend->nodes + backend->plan.count;
    size_t used = 0;
    for (struct node *node = backend->nodes; node < end; node++) {
        struct op *op = &node->op;
        size_t taps = op->kernel ? op->kernel * op->kernel : layout_pixels(op->input);
        if (node->stage->kind <= STAGE_CONV)
            op->weight = take(&used, taps * op->input.pitch * op->output.pitch);
    }
    backend->parameters.matrix_count = used;
    for (struct node *node = backend->nodes; node < end; node++) {
        if (node->stage->kind == STAGE_BATCHNORM)
            node->op.weight = take(&used, node->op.output.pitch);
        if (node->stage->kind != STAGE_POOL)
            node->op.bias = take(&used, node->op.output.pitch);
    }
    backend->parameters.count = used;
    return used < MOST_VALUES ? 0 : failure("with padding, the model has 2^31 weights or more");
}

static bool uses_library(const struct backend *backend, const struct node *node)
{
    double multiplies =
        (double)backend->queue.rows * layout_size(node->op.input) * node->op.output.pitch;
    return node->stage->kind == STAGE_DENSE &&
           (!backend->queue.bf16 || multiplies >= LIBRARY_MULTIPLIES);
}

/* Until there is memory, this only counts. */
static void *suballocate(struct backend *backend, size_t count, size_t size)
{
    size_t offset = take(&backend->memory_size, count * size);
    return backend->memory && count ? backend->memory + offset : NULL;
}

static size_t value_size(const struct backend *backend)
{
    return backend->queue.bf16 ? 2 : 4;
}

static size_t scratch_size(const struct backend *backend, const struct node *node)
{
    const struct op *op = &node->op;
    if (node->stage->kind == STAGE_POOL)
        return 0;
    if (node->stage->kind == STAGE_BATCHNORM)
        return batchnorm_scratch(op);
    size_t bare = backend->queue.rows * larger(size_of(op->input), op->output.pitch);
    return larger(gemm_scratch(&backend->queue, op), uses_library(backend, node) ? bare : 0);
}

static void carve_unit(struct backend *backend, struct node *node)
{
    const struct model *model = backend->model;
    struct op *op = &node->op;
    size_t rows = backend->queue.rows, outputs = rows * size_of(op->output),
           size = value_size(backend);
    bool last = node == &backend->nodes[backend->plan.count - 1];
    op->inputs = node == backend->nodes ? NULL : node[-1].op.outputs;
    op->outputs = suballocate(backend, outputs, size);
    op->preactivation =
        needs_preactivation(op->activation) ? suballocate(backend, outputs, size) : op->outputs;
    op->exact = suballocate(backend, last ? rows * backend->objective.outputs : 0, sizeof(float));
    op->argmax = suballocate(backend, op->window > 1 ? outputs : 0, sizeof *op->argmax);
    op->gradient = suballocate(backend, rows * gradient_size(op), size);
    op->scratch = suballocate(backend, scratch_size(backend, node), sizeof *op->scratch);
    if (node->stage->kind == STAGE_BATCHNORM && backend->memory)
        op->statistics =
            backend->statistics +
            (node->stage->layer->parameters[RUNNING_MEAN].offset - model->trained_count);
}

/* Leaves `*array` pointing to a copy on the device. */
static int carve_copy(struct backend *backend, const void **array, size_t count, size_t size)
{
    void *copy = suballocate(backend, *array ? count : 0, size);
    if (!copy)
        return 0;
    cudaError_t status =
        cudaMemcpyAsync(copy, *array, count * size, cudaMemcpyHostToDevice, backend->queue.stream);
    *array = copy;
    return cuda_check(status, "copying the model");
}

static int carve_all(struct backend *backend)
{
    const struct model *model = backend->model;
    struct parameters *parameters = &backend->parameters;
    size_t rows = backend->queue.rows, count = parameters->count;
    size_t moments = model->moments ? count : 0;
    backend->memory_size = 0;
    parameters->weights = suballocate(backend, count, value_size(backend));
    parameters->remainders = suballocate(backend, backend->queue.bf16 ? count : 0, sizeof(int16_t));
    parameters->means = suballocate(backend, moments, sizeof(float));
    parameters->squares =
        suballocate(backend, model->optimizer == OPTIMIZER_ADAMW ? moments : 0, sizeof(float));
    parameters->gradients =
        suballocate(backend, backend->setup.clip > 0 ? count : 0, sizeof(float));
    backend->squares = suballocate(backend, MOST_NORM_BLOCKS, sizeof *backend->squares);
    backend->statistics =
        suballocate(backend, model->weight_count - model->trained_count, sizeof(float));
    for (size_t i = 0; i < COUNT_OF(backend->batches); i++)
        backend->batches[i] = (struct batch){
            suballocate(backend, rows * size_of(backend->nodes[0].op.input), value_size(backend)),
            suballocate(backend, rows, sizeof(struct target))};
    for (size_t i = 0; i < backend->plan.count; i++)
        carve_unit(backend, &backend->nodes[i]);
    backend->steps = suballocate(backend, LONGEST_GRAPH, sizeof *backend->steps);
    backend->row_scores = suballocate(backend, LONGEST_GRAPH * rows, sizeof *backend->row_scores);
    backend->cursor = suballocate(backend, 2, sizeof *backend->cursor);
    backend->blocks = suballocate(backend, BLOCK_SLOTS, sizeof *backend->blocks);

    struct input_transform *transform = &backend->plan.transform;
    const void *mean = transform->mean, *gain = transform->gain,
               *weights = backend->objective.class_weights;
    if (carve_copy(backend, &mean, transform->frame, sizeof(double)) < 0 ||
        carve_copy(backend, &gain, transform->frame, sizeof(double)) < 0 ||
        carve_copy(backend, &weights, backend->objective.outputs, sizeof(float)) < 0)
        return -1;
    transform->mean = mean;
    transform->gain = gain;
    backend->objective.class_weights = weights;
    return 0;
}

static int prepare_library(struct backend *backend, struct node *node)
{
    const struct op *op = &node->op;
    size_t rows = backend->queue.rows, inputs = size_of(op->input), outputs = op->output.pitch;
    struct library_request forward = {rows, outputs, inputs, true, .bf16 = backend->queue.bf16};
    struct library_request backward = {rows, inputs, outputs, false, .bf16 = backend->queue.bf16};
    node->forward_is_finished =
        !needs_preactivation(op->activation) && !op->activation.drop_below && !op->exact;
    forward.exact = !node->forward_is_finished;
    if (node->forward_is_finished) {
        forward.bias = (char *)backend->parameters.weights + op->bias * value_size(backend);
        forward.relu = op->activation.function == ACTIVATION_RELU;
    }
    if (!(node->forward = library_prepare(&backend->library, &forward)))
        return -1;
    bool passes_gradient = node > &backend->nodes[backend->plan.first_trained];
    return passes_gradient && !(node->backward = library_prepare(&backend->library, &backward)) ? -1
                                                                                                : 0;
}

/* As many of the last dense ops as fit, as long as a trained op is left below them. */
static size_t choose_head(const struct backend *backend)
{
    struct op ops[MOST_HEAD_OPS];
    size_t count = 0;
    for (size_t place = backend->plan.count - 1;
         place > backend->plan.first_trained && count < MOST_HEAD_OPS; place--, count++) {
        ops[count] = backend->nodes[place].op;
        if (backend->plan.stages[place].kind != STAGE_DENSE ||
            !head_fits(&backend->queue, ops, count + 1))
            break;
    }
    return count;
}

int network_lay_out(struct backend *backend)
{
    backend->nodes = allocate(backend->plan.count, sizeof *backend->nodes);
    if (!backend->nodes || shape_units(backend) < 0 || place_parameters(backend) < 0 ||
        carve_all(backend) < 0)
        return -1;
    if (device_allocate(&backend->memory, backend->memory_size, "the model and its batch",
                        "--batch") < 0 ||
        cuda_check(cudaMemsetAsync(backend->memory, 0, backend->memory_size, backend->queue.stream),
                   "clearing memory") < 0 ||
        carve_all(backend) < 0)
        return -1;
    backend->head = choose_head(backend);
    for (struct node *node = backend->nodes; node < backend->nodes + backend->plan.count; node++)
        if (uses_library(backend, node) && prepare_library(backend, node) < 0)
            return -1;
    return 0;
}
