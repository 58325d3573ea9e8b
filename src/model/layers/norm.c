/* norm: standardises the data, by figures that the model keeps in double as `inputs`. */
#include "model/onnx.h"

/* A float cannot hold a mean that dwarfs its spread, so what it drops is taken off as well. */
static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    (void)layer;
    const struct scaling *inputs = &onnx->model->inputs;
    const struct shape *row = &onnx->model->schema.shape;
    struct shape shape = shape_size(row) == inputs->count ? *row : vector_of(inputs->count);
    onnx_apply(onnx, "Sub", onnx_doubles(onnx, shape, inputs->mean));
    double *rest = arena_allocate(&onnx->arena, inputs->count, sizeof *rest);
    for (size_t i = 0; rest && i < inputs->count; i++)
        rest[i] = inputs->mean[i] - (float)inputs->mean[i];
    if (rest && onnx->element == ELEMENT_FLOAT)
        onnx_apply(onnx, "Sub", onnx_doubles(onnx, shape, rest));
    onnx_apply(onnx, "Div", onnx_doubles(onnx, shape, inputs->scale));
}

const struct layer_type norm_layer = {.name = "norm", .is_input = true, .to_onnx = to_onnx};
