/* From layers to stages. A layer joins the stage before it only if nothing else reads that. */
#include "plan/plan.h"
#include "plan/rules.h"

_Static_assert((int)STORED_U8 == DTYPE_U8 && (int)STORED_I32 == DTYPE_I32 &&
                   (int)STORED_F16 == DTYPE_F16 && (int)STORED_F32 == DTYPE_F32 &&
                   (int)STORED_F64 == DTYPE_F64,
               "kernels know the types by number");

/* The stage that each type of layer begins where it cannot join another. The rest need none. */
static const struct lowering {
    const struct layer_type *type;
    enum stage_kind kind;
    enum nonlinearity function;
} lowerings[] = {
    {&embed_layer, .kind = STAGE_EMBED},
    {&dense_layer, .kind = STAGE_DENSE},
    {&conv_layer, .kind = STAGE_CONV},
    {&whiten_layer, .kind = STAGE_CONV},
    {&tdnn_layer, .kind = STAGE_TDNN},
    {&gru_layer, .kind = STAGE_RECURRENT},
    {&lstm_layer, .kind = STAGE_RECURRENT},
    {&timepool_layer, .kind = STAGE_TIMEPOOL},
    {&batchnorm_layer, .kind = STAGE_BATCHNORM},
    {&maxpool_layer, .kind = STAGE_POOL},
    {&avgpool_layer, .kind = STAGE_POOL},
    {&end_layer, .kind = STAGE_IDENTITY},
    {&dropout_layer, .kind = STAGE_IDENTITY},
    {&relu_layer, STAGE_IDENTITY, ACTIVATION_RELU},
    {&gelu_layer, STAGE_IDENTITY, ACTIVATION_GELU},
    {&sigmoid_layer, STAGE_IDENTITY, ACTIVATION_SIGMOID},
    {&tanh_layer, STAGE_IDENTITY, ACTIVATION_TANH},
};

static const struct lowering *lowering_of(const struct layer *layer)
{
    for (size_t i = 0; i < COUNT_OF(lowerings); i++)
        if (lowerings[i].type == layer->type)
            return &lowerings[i];
    return NULL;
}

static enum stage_kind kind_of(const struct layer *layer)
{
    enum stage_kind kind = lowering_of(layer)->kind;
    struct window window = layer->window;
    if (kind == STAGE_POOL && window_taps(window) == 1 && window.stride == 1)
        return STAGE_IDENTITY;
    return kind == STAGE_POOL && layer_is_global(layer) ? STAGE_GLOBAL_POOL : kind;
}

static bool halves_by_max(const struct layer *layer)
{
    struct window window = layer->window;
    return layer->type == &maxpool_layer && window.height == 2 && window.width == 2 &&
           window.stride == 2 && window.pad == 0;
}

/*
 * A stage pools, activates and drops, in that order, and either begins or ends with a sum. Pooling
 * may pass an activation that never falls.
 */
static bool can_join(const struct stage *stage, const struct layer *layer)
{
    struct activation activation = stage->activation;
    if (stage->kind == STAGE_GATHER || layer->input->readers > 1 || activation.sum == SUM_LAST)
        return false;
    if (layer->addend)
        return !stage->addend && !stage->pools;
    if (activation.drop_below)
        return false;
    if (halves_by_max(layer))
        return stage->kind == STAGE_CONV && !stage->pools && !stage->addend &&
               activation.function != ACTIVATION_GELU;
    return layer->type == &dropout_layer || (lowering_of(layer)->function && !activation.function);
}

/* Released checkpoints rely on the salt of dropout being the stage's number. */
static struct stage *begin_stage(struct plan *plan, const struct layer *layer, struct stage *source)
{
    struct stage *stage = &plan->stages[plan->stage_count];
    bool learns = plan->updates && layer->parameter_count && !layer->parameters->frozen;
    *stage = (struct stage){
        .kind = kind_of(layer),
        .layer = layer,
        .source = source,
        .input = extent_of(&layer->input->shape),
        .unpooled = extent_of(&layer->output->shape),
        .activation = {.keep_gain = 1, .salt = (uint32_t)plan->stage_count++},
        .learns = learns,
        .needs_gradient = source->needs_gradient || learns,
    };
    source->readers++;
    return stage;
}

static void add_sum(struct stage *stage, struct stage *addend)
{
    stage->activation.sum = is_linear(stage->activation) ? SUM_FIRST : SUM_LAST;
    stage->addend = addend;
    stage->needs_gradient |= addend->needs_gradient;
    addend->readers++;
}

static void absorb(struct stage *stage, const struct layer *layer)
{
    stage->pools |= stage->kind == STAGE_CONV && layer->type == &maxpool_layer;
    if (lowering_of(layer)->function)
        stage->activation.function = lowering_of(layer)->function;
    if (layer->type == &dropout_layer) {
        double chance = layer->arguments[0];
        stage->activation.drop_below = (uint32_t)(chance * 0x1p32);
        stage->activation.keep_gain = (float)(1 / (1 - chance));
    }
}

/* `makers` has the number of the stage that makes each of the model's values. */
static void fuse(struct plan *plan, const struct backend_setup *setup, size_t *makers)
{
    const struct model *model = setup->model;
    plan->stages[plan->stage_count++] =
        (struct stage){STAGE_GATHER, .output = extent_of(&setup_input(setup)->shape)};
    for (const struct layer *layer = model->layers + setup->first_layer;
         layer < model->layers + model->layer_count; layer++) {
        struct stage *stage = &plan->stages[makers[layer->input - model->values]];
        if (!layer->type->is_input && !lowering_of(layer))
            continue;
        if (!layer->type->is_input) {
            stage = can_join(stage, layer) ? stage : begin_stage(plan, layer, stage);
            absorb(stage, layer);
        }
        if (layer->addend)
            add_sum(stage, &plan->stages[makers[layer->addend - model->values]]);
        stage->output = extent_of(&layer->output->shape);
        makers[layer->output - model->values] = (size_t)(stage - plan->stages);
    }
    plan_last(plan)->readers++; /* the loss */
}

/* Pooling may pass a ReLU, as it does in a convolution's stage. */
static bool can_fold(const struct stage *norm, const struct stage *pool)
{
    struct window window = pool->layer->window;
    enum nonlinearity first = norm->activation.function;
    return norm->kind == STAGE_BATCHNORM && !norm->pooling && norm->readers == 1 && !norm->addend &&
           !norm->activation.drop_below && pool->kind == STAGE_POOL && pool->source == norm &&
           pool->layer->type == &maxpool_layer && !pool->addend && window.stride == 2 &&
           window.height == window.width && (window.width == 2 || window.width == 3) &&
           (!first || (first == ACTIVATION_RELU && !pool->activation.function));
}

/* Its readers are left with the stage before it. */
static void remove_stage(struct plan *plan, struct stage *gone)
{
    memmove(gone, gone + 1, (size_t)(plan_last(plan) - gone) * sizeof *gone);
    plan->stage_count--;
    for (struct stage *stage = gone; stage <= plan_last(plan); stage++) {
        stage->source -= stage->source >= gone;
        if (stage->addend)
            stage->addend -= stage->addend >= gone;
    }
}

/* Makes one stage of batchnorm and the maxpool after it. */
static void fold_pooling(struct plan *plan)
{
    for (struct stage *norm = plan->stages + 1; norm < plan_last(plan); norm++) {
        struct stage *pool = norm + 1;
        if (!can_fold(norm, pool))
            continue;
        if (norm->activation.function)
            pool->activation.function = norm->activation.function;
        norm->activation = pool->activation;
        norm->pooling = pool->layer;
        norm->unpooled = norm->output = pool->output;
        norm->readers = pool->readers;
        remove_stage(plan, pool);
    }
}

static int describe_input(struct plan *plan, const struct backend_setup *setup)
{
    const struct model *model = setup->model;
    struct extent image = extent_of(&setup_input(setup)->shape);
    bool raw = setup->first_layer == 0,
         gray = raw && model_find(model, &gray_layer) && image.channels == 3;
    size_t frame = extent_size(image) / (gray ? 3 : 1), features = raw ? model->inputs.count : 0;
    double *mean = arena_allocate(&plan->arena, frame, sizeof *mean);
    double *gain = arena_allocate(&plan->arena, frame, sizeof *gain);
    if (plan->arena.failed)
        return -1;
    for (size_t i = 0; i < frame; i++) {
        mean[i] = features ? model->inputs.mean[i % features] : 0;
        gain[i] = features ? 1 / model->inputs.scale[i % features] : 1;
    }
    plan->transform = (struct input_transform){
        gray, frame, raw ? model_context(model) : 0, image.height, image.width, setup->augmentation,
        mean, gain};
    return 0;
}

int plan_create(struct plan *plan, const struct backend_setup *setup)
{
    const struct model *model = setup->model;
    bool softmax = model_ends_in_softmax(model);
    bool stores = setup->clip > 0 || model->optimizer == OPTIMIZER_MUON;
    *plan = (struct plan){
        .objective = {model_output_count(model), softmax, setup->smoothing, setup->class_weights},
        .blank = model_find(model, &ctc_layer) ? names_find(&model->classes, BLANK_CLASS) : -1,
        .updates = !model->moments ? UPDATE_NONE
                   : stores        ? UPDATE_STORED
                                   : UPDATE_FUSED,
    };
    plan->stages = arena_allocate(&plan->arena, model->value_count, sizeof *plan->stages);
    size_t *makers = arena_allocate(&plan->arena, model->value_count, sizeof *makers);
    plan->rules = arena_allocate(&plan->arena, model->parameter_count, sizeof *plan->rules);
    if (describe_input(plan, setup) < 0)
        return -1;
    choose_update_rules(model, plan->rules);
    fuse(plan, setup, makers);
    fold_pooling(plan);
    return 0;
}

double plan_multiplies(const struct plan *plan)
{
    double multiplies = 0;
    for (const struct stage *stage = plan->stages + 1; stage <= plan_last(plan); stage++)
        if (stage->kind != STAGE_EMBED && stage->kind != STAGE_BATCHNORM &&
            stage->layer->parameter_count)
            multiplies += (double)(stage->unpooled.height * stage->unpooled.width) *
                          (double)stage->layer->parameters[WEIGHT].count;
    return multiplies;
}

size_t plan_longest_head(const struct plan *plan)
{
    const struct stage *stage = plan_last(plan);
    while (stage->kind == STAGE_DENSE && !stage->addend && stage->source == stage - 1 &&
           stage->source->readers == 1 && stage->source->activation.sum != SUM_LAST &&
           stage->source->needs_gradient)
        stage--;
    return (size_t)(plan_last(plan) - stage);
}

void plan_free(struct plan *plan)
{
    arena_free(&plan->arena);
}
