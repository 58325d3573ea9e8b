/* batchnorm: standardises each channel over the batch, and then scales and shifts it. */
#include "kernels/network/batchnorm.h"
#include "model/onnx.h"

static size_t declare(const struct layer *layer, const struct model *model,
                      struct parameter *parameters)
{
    (void)model;
    struct shape each = vector_of(extent_of(&layer->input->shape).channels);
    parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_SCALE, .shape = each};
    parameters[BIAS] = (struct parameter){"bias", PARAMETER_BIAS, .shape = each};
    parameters[RUNNING_MEAN] = (struct parameter){"mean", PARAMETER_MEAN, .shape = each};
    parameters[RUNNING_VARIANCE] =
        (struct parameter){"variance", PARAMETER_VARIANCE, .shape = each};
    return 4;
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    if (layer->input->shape.rank > 1)
        onnx_as_images(onnx, layer->input);
    struct attribute epsilon = {"epsilon", ATTRIBUTE_FLOAT, .real = BATCHNORM_EPSILON};
    struct onnx_node node = {"BatchNormalization", .attributes = {epsilon}};
    for (size_t i = 0; i < layer->parameter_count; i++)
        node.inputs[i + 1] = onnx_parameter(onnx, &layer->parameters[i]);
    onnx_apply_node(onnx, node);
}

const struct layer_type batchnorm_layer = {
    .name = "batchnorm",
    .declare = declare,
    .to_onnx = to_onnx,
};
