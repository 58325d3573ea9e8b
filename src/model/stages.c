#include "model/stages.h"

_Static_assert((int)STORED_U8 == DTYPE_U8 && (int)STORED_I32 == DTYPE_I32 &&
                   (int)STORED_F16 == DTYPE_F16 && (int)STORED_F32 == DTYPE_F32 &&
                   (int)STORED_F64 == DTYPE_F64,
               "kernels know the types by number");

static int plan_transform(struct plan *plan, const struct model *model)
{
    struct extent image = extent_of(&model->schema.shape);
    bool gray = model_find(model, &gray_layer) && image.channels == 3;
    size_t frame = extent_size(image) / (gray ? 3 : 1), features = model->inputs.count;
    double *mean = arena_allocate(&plan->arena, frame, sizeof *mean);
    double *gain = arena_allocate(&plan->arena, frame, sizeof *gain);
    if (plan->arena.failed)
        return -1;
    for (size_t i = 0; i < frame; i++) {
        mean[i] = features ? model->inputs.mean[i % features] : 0;
        gain[i] = features ? 1 / model->inputs.scale[i % features] : 1;
    }
    plan->transform = (struct input_transform){
        gray, frame, model_context(model), image.height, image.width, .mean = mean, .gain = gain};
    return 0;
}

static enum nonlinearity activation_of(const struct layer *layer)
{
    const struct layer_type *type = layer->type;
    return type == &relu_layer      ? ACTIVATION_RELU
           : type == &gelu_layer    ? ACTIVATION_GELU
           : type == &sigmoid_layer ? ACTIVATION_SIGMOID
           : type == &tanh_layer    ? ACTIVATION_TANH
                                    : ACTIVATION_NONE;
}

/* A stage pools, then activates, then drops. Pooling may pass an activation that never falls. */
static bool can_join(const struct stage *stage, const struct layer *layer)
{
    if (stage->activation.drop_below)
        return false;
    if (layer->type == &maxpool_layer)
        return stage->kind == STAGE_CONV && stage->window == 1 && layer->window.width == 2 &&
               stage->activation.function != ACTIVATION_GELU;
    return layer->type == &dropout_layer || (activation_of(layer) && !stage->activation.function);
}

static struct stage *begin_stage(struct plan *plan, const struct layer *layer)
{
    struct stage *stage = &plan->stages[plan->count++];
    *stage = (struct stage){
        .kind = layer->type == &dense_layer       ? STAGE_DENSE
                : layer->type == &conv_layer      ? STAGE_CONV
                : layer->type == &batchnorm_layer ? STAGE_BATCHNORM
                                                  : STAGE_POOL,
        .layer = layer,
        .input = extent_of(&layer->input->shape),
        .window = 1,
        .activation = {.keep_gain = 1, .salt = (uint32_t)plan->count},
    };
    return stage;
}

int plan_create(struct plan *plan, const struct model *model)
{
    *plan = (struct plan){.softmax = model_find(model, &softmax_layer) != NULL};
    plan->stages = arena_allocate(&plan->arena, model->layer_count, sizeof *plan->stages);
    if (plan_transform(plan, model) < 0)
        return -1;

    struct stage *stage = NULL;
    for (size_t i = 0; i < model->layer_count; i++) {
        const struct layer *layer = &model->layers[i];
        if (layer->type->is_input || layer->type == &softmax_layer)
            continue;
        if (!stage || !can_join(stage, layer))
            stage = begin_stage(plan, layer);
        stage->output = extent_of(&layer->output->shape);
        if (layer->type == &maxpool_layer)
            stage->window = layer->window.width;
        if (activation_of(layer))
            stage->activation.function = activation_of(layer);
        if (layer->type == &dropout_layer) {
            stage->activation.drop_below = (uint32_t)(layer->arguments[0] * 0x1p32);
            stage->activation.keep_gain = (float)(1 / (1 - layer->arguments[0]));
        }
    }
    while (plan->stages[plan->first_trained].kind == STAGE_POOL)
        plan->first_trained++;
    return 0;
}

void plan_free(struct plan *plan)
{
    arena_free(&plan->arena);
}
