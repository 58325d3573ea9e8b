/* A model's graph in ONNX: each layer writes its own operators. */
#include <limits.h>

#include "export/export.h"
#include "model/onnx.h"

/* In the order that the back ends use: norm gives the same on either side of splice. */
static void add_input_layers(struct onnx *onnx)
{
    for (const struct layer_type *const *type = layer_types; (*type)->is_input; type++) {
        const struct layer *layer = model_find(onnx->model, *type);
        if (layer && layer->type->to_onnx)
            layer->type->to_onnx(layer, onnx);
    }
    onnx_cast(onnx, ELEMENT_FLOAT);
}

static void add_inputs(struct onnx *onnx)
{
    const struct schema *schema = &onnx->model->schema;
    size_t columns = schema->typed ? shape_size(&schema->shape) : 0;
    onnx->element =
        dtype_common(schema->type, DTYPE_F32) == DTYPE_F32 ? ELEMENT_FLOAT : ELEMENT_DOUBLE;
    if (!schema->typed)
        onnx->rows.wire = onnx_add_rows(&onnx->file, onnx->element, &schema->shape);
    for (size_t i = 0; i < columns; i++) {
        bool text = schema_column_type(schema, i) == COLUMN_CATEGORY;
        const char *name = schema_column_name(schema, i);
        onnx->columns[i] = onnx_add_column(&onnx->file, text ? ELEMENT_STRING : ELEMENT_DOUBLE,
                                           name ? name : double_text((double)i + 1).text);
    }
    if (onnx->model->encoder.field_count)
        onnx_encode(onnx);
    else
        add_input_layers(onnx);
}

static wire add_member(struct onnx *onnx, size_t number)
{
    const struct model *whole = onnx->model, member = model_member(whole, number);
    onnx->model = &member;
    for (const struct layer *layer = whole->layers; layer < whole->layers + whole->layer_count;
         layer++) {
        onnx->rows = onnx->values[layer->input - whole->values];
        if (!layer->type->is_input && layer->type->to_onnx)
            layer->type->to_onnx(layer, onnx);
        onnx->values[layer->output - whole->values] = onnx->rows;
    }
    onnx_as_vectors(onnx, model_output(whole));
    onnx->model = whole;
    return onnx->rows.wire;
}

static void add_outputs(struct onnx *onnx)
{
    const struct model *model = onnx->model;
    const struct scaling *targets = &model->targets;
    wire outputs[MOST_MEMBERS];
    onnx->values[0] = onnx->rows;
    for (size_t i = 0; i < model->members; i++)
        outputs[i] = add_member(onnx, i);
    if (model->members > 1)
        onnx->rows.wire =
            onnx_add_node(&onnx->file, &(struct onnx_node){"Mean", .list = outputs,
                                                           .list_count = model->members});
    if (targets->count == 0)
        return;
    onnx_cast(onnx, ELEMENT_DOUBLE);
    onnx_apply(onnx, "Mul", onnx_doubles(onnx, vector_of(targets->count), targets->scale));
    onnx_apply(onnx, "Add", onnx_doubles(onnx, vector_of(targets->count), targets->mean));
}

static int translate(const struct model *model, const struct meta *meta, FILE *stream)
{
    struct onnx onnx = {.model = model};
    onnx.values = arena_allocate(&onnx.arena, model->value_count, sizeof *onnx.values);
    onnx.columns = arena_allocate(&onnx.arena, model->schema.shape.axis[0], sizeof *onnx.columns);
    onnx_begin(&onnx.file, &model->schema);
    if (!onnx.arena.failed) {
        add_inputs(&onnx);
        add_outputs(&onnx);
    }
    if (model_output(model)->frames_a_row != 1)
        onnx.file.rows = "output_rows";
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
