/* Makes an op of each stage, and gives everything its place in one allocation on the device. */
#include "backend/cuda/network.h"

enum { ALIGNMENT = 256 };

/* Kernels index with 32 bits, and their quick division is exact up to here. */
static const size_t MOST_VALUES = (size_t)1 << 31;

static const struct node_kind *const node_kinds[STAGE_KINDS] = {
    [STAGE_EMBED] = &cuda_embed,       [STAGE_DENSE] = &cuda_dense,
    [STAGE_CONV] = &cuda_conv,         [STAGE_BATCHNORM] = &cuda_batchnorm,
    [STAGE_POOL] = &cuda_pool,         [STAGE_GLOBAL_POOL] = &cuda_pool,
    [STAGE_IDENTITY] = &cuda_identity, [STAGE_TDNN] = &cuda_tdnn,
    [STAGE_TIMEPOOL] = &cuda_timepool, [STAGE_RECURRENT] = &cuda_recurrent,
};

static size_t in_vec8s(size_t channels)
{
    return round_up(channels, VEC8);
}

/*
 * TMA fetches a panel at a time, and is slow over one that it has to fill up, or that begins off a
 * cache line. Only for few channels does the padding cost more than that.
 */
static size_t in_panels(size_t channels)
{
    enum { PANEL = 64, MOST_UNPADDED = 80 };
    return round_up(channels, channels > MOST_UNPADDED ? PANEL : VEC8);
}

/* The kernels of embeddings and of time know of no padding but a vec8's. */
static bool pads_to_panels(const struct backend *backend)
{
    return backend->queue.wgmma && backend->queue.bf16 && !model_takes_items(backend->model) &&
           backend->plan.stages[1].kind != STAGE_EMBED;
}

static struct layout layout_of(const struct backend *backend, struct extent extent)
{
    return (struct layout){extent.height, extent.width, extent.channels,
                           backend->pitch_of(extent.channels)};
}

/* Padding each pixel would multiply a gray image's size by eight, so do it only for a reason. */
static struct layout gathered_layout(const struct backend *backend)
{
    const struct plan *plan = &backend->plan;
    struct extent extent = plan->stages[0].output;
    if (wants_patches(plan->stages + 1))
        return vector_layout(extent_size(extent));
    if (extent_size(extent) == extent.channels)
        return layout_of(backend, extent);
    for (const struct stage *stage = plan->stages + 1; stage <= plan_last(plan); stage++)
        if (stage->kind != STAGE_EMBED && stage->kind != STAGE_DENSE &&
            stage->kind != STAGE_IDENTITY && stage->input.height * stage->input.width > 1)
            return layout_of(backend, extent);
    return vector_layout(extent_size(extent));
}

static size_t batch_size(const struct backend *backend, const struct node *node,
                         struct layout layout)
{
    return (size_t)queue_of(backend, node, 0).rows * layout.height * layout.width * layout.pitch;
}

static bool is_indexable(const struct backend *backend, const struct node *node)
{
    return batch_size(backend, node, node->op.input) < MOST_VALUES &&
           batch_size(backend, node, node->op.unpooled) < MOST_VALUES &&
           batch_size(backend, node, vector_layout(node->widest_row)) < MOST_VALUES;
}

static bool bias_cancels(const struct plan *plan, const struct stage *stage)
{
    const struct stage *next = stage + 1;
    return stage < plan_last(plan) && next->kind == STAGE_BATCHNORM && next->learns &&
           next->source == stage && stage->readers == 1 && is_linear(stage->activation);
}

static int create_node(struct backend *backend, const struct stage *stage)
{
    struct node *node = node_of(backend, stage);
    struct layout input = node_of(backend, stage->source)->op.output;
    bool identity = stage->kind == STAGE_IDENTITY;
    *node = (struct node){stage,
                          node_kinds[stage->kind],
                          .op = {input, identity ? input : layout_of(backend, stage->unpooled),
                                 identity ? input : layout_of(backend, stage->output),
                                 stage->layer->window, .pools = stage->pools,
                                 .is_last = stage == plan_last(&backend->plan),
                                 .bias_cancels = bias_cancels(&backend->plan, stage),
                                 .learns = stage->learns, .activation = stage->activation},
                          .timeline = timeline_at_rate(backend, stage->layer->output->frames_a_row),
                          .weight_run = input,
                          .has_argmax = stage->pools};
    if (is_indexable(backend, node) && node->kind->configure)
        node->scratch_size = node->kind->configure(backend, node);
    return is_indexable(backend, node)
               ? 0
               : failure("a batch of %zu rows has 2^31 values or more at %s; lower --batch",
                         backend->setup.batch, layer_text(stage->layer).text);
}

static int create_nodes(struct backend *backend)
{
    struct plan *plan = &backend->plan;
    if (model_takes_items(backend->model) &&
        !(backend->timelines =
              arena_allocate(&plan->arena, plan->stage_count, sizeof *backend->timelines)))
        return -1;
    backend->nodes[0] = (struct node){plan->stages, .op.output = gathered_layout(backend),
                                      .timeline = timeline_at_rate(backend, 1)};
    for (const struct stage *stage = plan->stages + 1; stage <= plan_last(plan); stage++)
        if (create_node(backend, stage) < 0)
            return -1;
    return 0;
}

static size_t take(size_t *used, size_t count)
{
    size_t first = *used;
    *used += round_up(count, ALIGNMENT);
    return first;
}

/* A matrix's rows are padded as its op's outputs are, and each of its runs as the inputs are. */
static struct placement place(const struct backend *backend, const struct parameter *parameter,
                              struct layout run, size_t *used)
{
    struct placement placement = {
        .length = parameter->count, .rows = 1, .count = backend->pitch_of(parameter->count)};
    if (parameter->role == PARAMETER_MATRIX) {
        size_t rows = backend->pitch_of(parameter->shape.axis[0]);
        size_t runs = parameter->count / parameter->shape.axis[0] / run.channels;
        placement = (struct placement){
            .length = run.channels, run.pitch, rows, .count = rows * runs * run.pitch};
    }
    placement.offset = take(used, placement.count);
    return placement;
}

static void place_section(struct backend *backend, enum section section, size_t *used)
{
    for (struct node *node = backend->nodes + 1; node < nodes_end(backend); node++) {
        const struct layer *layer = node->stage->layer;
        if (layer->parameter_count == 0)
            continue;
        struct placement *own = placements_of(backend, layer);
        for (size_t i = 0; i < layer->parameter_count; i++) {
            const struct parameter *parameter = &layer->parameters[i];
            if (section_of(parameter) == section)
                own[i] = place(
                    backend, parameter,
                    i == WEIGHT ? node->weight_run : vector_layout(parameter->shape.axis[1]), used);
        }
        node->op.weight = own[WEIGHT].offset;
        node->op.bias = layer->parameter_count > BIAS ? own[BIAS].offset : 0;
    }
}

static int place_parameters(struct backend *backend)
{
    size_t used = 0;
    place_section(backend, SECTION_MATRICES, &used);
    backend->parameters.matrix_count = used;
    place_section(backend, SECTION_VECTORS, &used);
    backend->parameters.count = used;
    return used < MOST_VALUES ? 0 : failure("with padding, the model has 2^31 weights or more");
}

/* As many of the last dense ops as fit in one kernel. */
static void choose_head(struct backend *backend)
{
    struct op ops[MOST_HEAD_OPS];
    struct queue queue = queue_of(backend, nodes_end(backend) - 1, 0);
    size_t count = 0, longest = backend->plan.blank < 0 ? plan_longest_head(&backend->plan) : 0;
    for (; count < smaller(longest, MOST_HEAD_OPS); count++) {
        ops[count] = (nodes_end(backend) - 1 - count)->op;
        if (!head_fits(&queue, ops, count + 1))
            break;
    }
    backend->head_is_sliced = count == 0 && longest > 0 && sliced_head_fits(&queue, ops);
    backend->head = count + backend->head_is_sliced;
}

/* Until there is memory, this only counts. */
static void *suballocate(struct backend *backend, size_t count, size_t size)
{
    size_t offset = take(&backend->memory_size, count * size);
    return backend->memory && count ? backend->memory + offset : NULL;
}

static void suballocate_node(struct backend *backend, struct node *node)
{
    const struct stage *stage = node->stage;
    struct op *op = &node->op;
    size_t exact = op->is_last ? backend->plan.objective.outputs : 0;
    op->outputs = values_of(backend, stage->outputs);
    op->preactivation = values_of(backend, stage->preactivation);
    op->gradient = values_of(backend, stage->gradient);
    op->exact = suballocate(backend, queue_of(backend, node, 0).rows * exact, sizeof *op->exact);
    op->argmax = suballocate(backend, node->has_argmax ? batch_size(backend, node, op->output) : 0,
                             sizeof *op->argmax);
    op->scratch = suballocate(backend, node->scratch_size, sizeof *op->scratch);
    op->picked = suballocate(backend, op->downsamples ? batch_size(backend, node, op->output) : 0,
                             value_size(backend));
    node->patches =
        suballocate(backend, node->takes_patches ? batch_size(backend, node, op->input) : 0,
                    value_size(backend));
}

/* A weight gradient may run beside the adding up of its neighbour's, but of no other. */
static void suballocate_weight_partials(struct backend *backend)
{
    size_t most = 0, turn = 0;
    for (const struct node *node = backend->nodes + 1; node < nodes_end(backend); node++) {
        struct queue queue = queue_of(backend, node, 0);
        most = larger(most, node->stage->learns ? gemm_weight_partials(&queue, &node->op) : 0);
    }
    float *arrays[] = {suballocate(backend, most, sizeof(float)),
                       suballocate(backend, most, sizeof(float))};
    for (struct node *node = backend->nodes + 1; node < nodes_end(backend); node++)
        if (node->stage->learns && node->op.tiles[FORM_WEIGHT_GRADIENT].method != METHOD_TILED)
            node->op.weight_partials = arrays[turn ^= 1];
}

static void suballocate_parameters(struct backend *backend)
{
    const struct model *model = backend->model;
    struct device_parameters *parameters = &backend->parameters;
    enum update_mode updates = backend->plan.updates;
    size_t count = parameters->count, moments = updates ? count : 0;
    parameters->adamw = model_uses_adamw(model);
    parameters->stores_gradients = updates == UPDATE_STORED;
    parameters->weights = suballocate(backend, count, value_size(backend));
    parameters->remainders = suballocate(backend, backend->queue.bf16 ? count : 0, sizeof(int16_t));
    parameters->means = suballocate(backend, moments, sizeof(float));
    parameters->squares = suballocate(backend, parameters->adamw ? moments : 0, sizeof(float));
    parameters->gradients =
        suballocate(backend, parameters->stores_gradients ? count : 0, sizeof(float));
    backend->statistics =
        suballocate(backend, model->weight_count - model->trained_count, sizeof(float));
}

/* Leaves `*array` pointing to a copy on the device. */
static int suballocate_copy(struct backend *backend, const void **array, size_t count, size_t size)
{
    void *copy = suballocate(backend, *array ? count : 0, size);
    if (!copy)
        return 0;
    cudaError_t status =
        cudaMemcpyAsync(copy, *array, count * size, cudaMemcpyHostToDevice, backend->queue.stream);
    *array = copy;
    return cuda_check(status, "copying the model");
}

static int suballocate_constants(struct backend *backend)
{
    struct input_transform *transform = &backend->plan.transform;
    struct objective *objective = &backend->plan.objective;
    const void *mean = transform->mean, *gain = transform->gain,
               *weights = objective->class_weights;
    if (suballocate_copy(backend, &mean, transform->frame, sizeof(double)) < 0 ||
        suballocate_copy(backend, &gain, transform->frame, sizeof(double)) < 0 ||
        suballocate_copy(backend, &weights, objective->outputs, sizeof(float)) < 0)
        return -1;
    transform->mean = mean;
    transform->gain = gain;
    objective->class_weights = weights;
    return 0;
}

static int suballocate_stored(struct backend *backend)
{
    struct stored_update *stored = &backend->stored;
    size_t parameters = backend->model->parameter_count, gram = muon_gram_size(backend);
    struct device_rule *rules = arena_allocate(&backend->plan.arena, parameters, sizeof *rules);
    if (!rules)
        return -1;
    *stored = (struct stored_update){.clip = backend->setup.clip};
    for (size_t i = 0; i < parameters; i++) {
        const struct placement *placement = &backend->placements[i];
        if (backend->plan.rules[i].kind == RULE_FROZEN)
            continue;
        rules[stored->count++] =
            (struct device_rule){placement->offset, placement->count, backend->plan.rules[i]};
        stored->longest = larger(stored->longest, placement->count);
    }
    stored->squares =
        suballocate(backend, (1 + 2 * stored->count) * MOST_NORM_BLOCKS, sizeof *stored->squares);
    for (size_t i = 0; gram && i < 2; i++)
        stored->directions[i] =
            suballocate(backend, backend->parameters.matrix_count, value_size(backend));
    for (size_t i = 0; i < MUON_BRANCHES; i++) {
        backend->branches[i].gram = suballocate(backend, gram, value_size(backend));
        backend->branches[i].polynomial = suballocate(backend, gram, value_size(backend));
    }
    const void *copy = rules;
    int result = suballocate_copy(backend, &copy, stored->count, sizeof *rules);
    stored->rules = copy;
    return result;
}

static void suballocate_timelines(struct backend *backend)
{
    size_t steps = longest_graph(backend);
    for (size_t i = 0; i < backend->timeline_count; i++) {
        struct device_timeline *line = &backend->timelines[i];
        line->steps = suballocate(backend, steps, sizeof *line->steps);
        line->items = suballocate(backend, steps * (line->most_items + 1), sizeof *line->items);
    }
    struct queue last = queue_of(backend, nodes_end(backend) - 1, 0);
    size_t units = backend->setup.most_units;
    backend->ctc =
        (struct ctc_job){backend->blocks, backend->plan.blank, units,
                         suballocate(backend, ctc_lattices(&last, units), sizeof(double))};
}

static int suballocate_all(struct backend *backend)
{
    size_t rows = backend->queue.rows,
           gathered = batch_size(backend, backend->nodes, backend->nodes[0].op.output);
    backend->memory_size = 0;
    suballocate_parameters(backend);
    for (struct batch *batch = backend->batches; batch < backend->batches + 2; batch++) {
        batch->inputs = suballocate(backend, gathered, gathers_floats(backend) ? sizeof(float) : 2);
        batch->targets = suballocate(backend, rows, sizeof *batch->targets);
    }
    backend->workspace = suballocate(backend, backend->plan.workspace, value_size(backend));
    for (struct node *node = backend->nodes + 1; node < nodes_end(backend); node++)
        suballocate_node(backend, node);
    suballocate_weight_partials(backend);
    backend->steps = suballocate(backend, LONGEST_GRAPH, sizeof *backend->steps);
    backend->row_scores = suballocate(backend, LONGEST_GRAPH * rows, sizeof *backend->row_scores);
    backend->cursor = suballocate(backend, 2, sizeof *backend->cursor);
    backend->blocks = suballocate(backend, BLOCK_SLOTS, sizeof *backend->blocks);
    suballocate_timelines(backend);
    if (backend->plan.updates == UPDATE_STORED && suballocate_stored(backend) < 0)
        return -1;
    return suballocate_constants(backend);
}

int network_lay_out(struct backend *backend)
{
    backend->pitch_of = pads_to_panels(backend) ? in_panels : in_vec8s;
    backend->nodes = allocate(backend->plan.stage_count, sizeof *backend->nodes);
    backend->placements = allocate(backend->model->parameter_count, sizeof *backend->placements);
    if (!backend->nodes || !backend->placements || create_nodes(backend) < 0 ||
        place_parameters(backend) < 0)
        return -1;
    choose_head(backend);
    struct plan_request request = {backend->queue.rows, backend->pitch_of, backend->head,
                                   .unpools = true};
    if (plan_schedule(&backend->plan, &request) < 0 || suballocate_all(backend) < 0 ||
        device_allocate(&backend->memory, backend->memory_size, "the model and its batch",
                        "--batch") < 0 ||
        cuda_check(cudaMemsetAsync(backend->memory, 0, backend->memory_size, backend->queue.stream),
                   "clearing memory") < 0 ||
        suballocate_all(backend) < 0)
        return -1;
    for (struct node *node = backend->nodes + 1; node < nodes_end(backend); node++)
        if (node->kind->prepare && node->kind->prepare(backend, node) < 0)
            return -1;
    return muon_prepare(backend);
}
