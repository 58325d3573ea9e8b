/* tdnn: a convolution over time, within each item, with zeros beyond its ends. */
#include "model/onnx.h"

enum { FILTERS, TAPS, STRIDE, DILATION };
enum { MOST_TAPS = 255, MOST_DILATION = 1024 };

static int connect(struct layer *layer, const struct model *model)
{
    uint32_t taps = layer_get(layer, TAPS, 0), dilation = layer_settle(layer, DILATION, 1);
    uint32_t stride = layer_settle(layer, STRIDE, 1);
    layer->time_window = (struct time_window){taps, stride, dilation, (taps - 1) * dilation / 2};
    layer->output->shape = vector_of(layer_get(layer, FILTERS, 0));
    layer->output->frames_a_row *= stride;
    if (layer->output->frames_a_row > MOST_FRAMES_A_ROW)
        return failure("the strides come to more than %d frames a row", MOST_FRAMES_A_ROW);
    return layer_needs_time(layer, model);
}

static size_t declare(const struct layer *layer, const struct model *model,
                      struct parameter *parameters)
{
    (void)model;
    size_t count = layer_get(layer, FILTERS, 0);
    struct shape filters = {3, {count, layer->time_window.taps, shape_size(&layer->input->shape)}};
    parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_MATRIX, .shape = filters};
    parameters[BIAS] = (struct parameter){"bias", PARAMETER_BIAS, .shape = vector_of(count)};
    return 2;
}

/* The rows are one item's, and become the length of a batch of one. */
static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    struct time_window window = layer->time_window;
    int64_t filters = (int64_t)layer_get(layer, FILTERS, 0);
    int64_t channels = (int64_t)shape_size(&layer->input->shape);
    int64_t after = (window.taps - 1) * window.dilation - window.pad;
    onnx_as_vectors(onnx, layer->input);
    onnx_apply(onnx, "Transpose", 0);
    onnx_apply(onnx, "Reshape", onnx_wholes(onnx, (int64_t[]){1, channels, -1}, 3));
    struct onnx_node turn = {"Transpose",
                             {onnx_parameter(onnx, &layer->parameters[WEIGHT])},
                             .attributes = {{"perm", ATTRIBUTE_INTS, 3, .integers = {0, 2, 1}}}};
    wire weights = onnx_add_node(&onnx->file, &turn);
    struct onnx_node node = {
        "Conv", .inputs = {[1] = weights, onnx_parameter(onnx, &layer->parameters[BIAS])}};
    node.attributes[0] =
        (struct attribute){"pads", ATTRIBUTE_INTS, 2, .integers = {window.pad, after}};
    node.attributes[1] =
        (struct attribute){"strides", ATTRIBUTE_INTS, 1, .integers = {window.stride}};
    node.attributes[2] =
        (struct attribute){"dilations", ATTRIBUTE_INTS, 1, .integers = {window.dilation}};
    onnx_apply_node(onnx, node);
    onnx_apply(onnx, "Reshape", onnx_wholes(onnx, (int64_t[]){filters, -1}, 2));
    onnx_apply(onnx, "Transpose", 0);
}

const struct layer_type tdnn_layer = {
    .name = "tdnn",
    .arguments[FILTERS] = {"N", .least = 1, .most = MOST_ROW_VALUES},
    .arguments[TAPS] = {"K", .least = 1, .most = MOST_TAPS},
    .arguments[STRIDE] = {"S", 1, MOST_STRIDE, .key = "stride"},
    .arguments[DILATION] = {"D", 1, MOST_DILATION, .key = "dilation"},
    .meaning = "N filters of K rows",
    .takes_items = true,
    .connect = connect,
    .declare = declare,
    .to_onnx = to_onnx,
};
