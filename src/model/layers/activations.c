/* relu, gelu, sigmoid and tanh: functions of each value alone. */
#include "model/onnx.h"

/* GELU does dip to -0.17, but no output can be steered there. */
static int connect(struct layer *layer, const struct model *model)
{
    (void)model;
    bool squashes = layer->type == &sigmoid_layer || layer->type == &tanh_layer;
    layer->output->bounds =
        (struct bounds){layer->type == &tanh_layer ? -1 : 0, squashes ? 1 : INFINITY};
    return 0;
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    const struct layer_type *type = layer->type;
    onnx_apply(onnx, type == &relu_layer ? "Relu" : type == &tanh_layer ? "Tanh" : "Sigmoid", 0);
}

/* Spelt out, since Gelu is an operator only from set 20 on. */
static void gelu_to_onnx(const struct layer *layer, struct onnx *onnx)
{
    (void)layer;
    wire input = onnx->rows.wire;
    onnx_apply(onnx, "Div", onnx_real(onnx, M_SQRT2));
    onnx_apply(onnx, "Erf", 0);
    onnx_apply(onnx, "Add", onnx_real(onnx, 1));
    onnx_apply(onnx, "Mul", input);
    onnx_apply(onnx, "Mul", onnx_real(onnx, 0.5f));
}

const struct layer_type relu_layer = {"relu", .connect = connect, .to_onnx = to_onnx};
const struct layer_type gelu_layer = {"gelu", .connect = connect, .to_onnx = gelu_to_onnx};
const struct layer_type sigmoid_layer = {"sigmoid", .connect = connect, .to_onnx = to_onnx};
const struct layer_type tanh_layer = {"tanh", .connect = connect, .to_onnx = to_onnx};
