/* A model's graph in ONNX: each layer writes its own operators. */
#include <limits.h>

#include "export/export.h"
#include "model/onnx.h"

/* In the order that the back ends use: norm gives the same on either side of splice. */
static void add_input_layers(struct onnx *onnx)
{
    for (const struct layer_type *const *type = layer_types; (*type)->is_input; type++) {
        const struct layer *layer = model_find(onnx->model, *type);
        if (layer)
            layer->type->to_onnx(layer, onnx);
    }
    onnx_cast(onnx, ELEMENT_FLOAT);
}

static void add_layers(struct onnx *onnx)
{
    const struct model *model = onnx->model;
    onnx->values = arena_allocate(&onnx->arena, model->value_count, sizeof *onnx->values);
    if (!onnx->values)
        return;
    onnx->values[0] = onnx->rows;
    for (const struct layer *layer = model->layers; layer < model->layers + model->layer_count;
         layer++) {
        onnx->rows = onnx->values[layer->input - model->values];
        if (!layer->type->is_input && layer->type->to_onnx)
            layer->type->to_onnx(layer, onnx);
        onnx->values[layer->output - model->values] = onnx->rows;
    }
}

static void add_output(struct onnx *onnx)
{
    const struct scaling *targets = &onnx->model->targets;
    onnx_as_vectors(onnx, model_output(onnx->model));
    if (targets->count == 0)
        return;
    onnx_cast(onnx, ELEMENT_DOUBLE);
    onnx_apply(onnx, "Mul", onnx_doubles(onnx, vector_of(targets->count), targets->scale));
    onnx_apply(onnx, "Add", onnx_doubles(onnx, vector_of(targets->count), targets->mean));
}

static int translate(const struct model *model, const struct meta *meta, FILE *stream)
{
    bool fits_float = dtype_common(model->schema.type, DTYPE_F32) == DTYPE_F32;
    struct onnx onnx = {.model = model, .element = fits_float ? ELEMENT_FLOAT : ELEMENT_DOUBLE};
    onnx.rows.wire = onnx_begin(&onnx.file, onnx.element, &model->schema.shape);
    add_input_layers(&onnx);
    add_layers(&onnx);
    add_output(&onnx);
    onnx.file.message.failed |= onnx.arena.failed;
    arena_free(&onnx.arena);
    return onnx_finish(&onnx.file, onnx.rows.wire, onnx.element, model_output_count(model), meta,
                       stream);
}

int export_onnx(const struct model *model, FILE *stream)
{
    if (model->weight_count > INT_MAX / sizeof *model->weights)
        return onnx_too_large();
    struct meta meta = {0};
    int result = export_describe(model, &meta) < 0 ? -1 : translate(model, &meta, stream);
    meta_free(&meta);
    return result;
}
