/* dense: a weighted sum of all of a row's values, for each output. */
#include "model/onnx.h"

enum { OUTPUTS };

static int connect(struct layer *layer, const struct model *model)
{
    size_t outputs = layer_get(layer, OUTPUTS, model_output_count(model));
    layer->arguments[OUTPUTS] = (double)outputs;
    layer->output->shape = vector_of(outputs);
    return 0;
}

static size_t declare(const struct layer *layer, const struct model *model,
                      struct parameter *parameters)
{
    (void)model;
    struct shape outputs = layer->output->shape;
    struct shape matrix = {2, {outputs.axis[0], shape_size(&layer->input->shape)}};
    parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_MATRIX, .shape = matrix};
    parameters[BIAS] = (struct parameter){"bias", PARAMETER_BIAS, .shape = outputs};
    return 2;
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    onnx_as_vectors(onnx, layer->input);
    wire matrix = onnx_parameter(onnx, &layer->parameters[WEIGHT]);
    wire bias = onnx_parameter(onnx, &layer->parameters[BIAS]);
    onnx_apply_node(onnx, (struct onnx_node){"Gemm",
                                             {[1] = matrix, bias},
                                             .attributes = {onnx_integer("transB", 1)}});
}

const struct layer_type dense_layer = {
    .name = "dense",
    .arguments = {[OUTPUTS] = {"N", 1, MOST_ROW_VALUES, .optional = true}},
    .meaning = "N outputs",
    .connect = connect,
    .declare = declare,
    .to_onnx = to_onnx,
};
