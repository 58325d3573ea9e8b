/* conv: filters that slide over an image. */
#include "model/onnx.h"

enum { FILTERS, SIDE, STRIDE, PAD };
enum { MOST_SIDE = 31 };

/* By default the padding keeps the image's size, which takes one more after it for an even side. */
static size_t pad_after(const struct layer *layer)
{
    return layer_get(layer, PAD, layer->window.width / 2);
}

static int connect(struct layer *layer, const struct model *model)
{
    (void)model;
    size_t side = layer_get(layer, SIDE, 0);
    size_t pad =
        side % 2 ? layer_settle(layer, PAD, side / 2) : layer_get(layer, PAD, side / 2 - 1);
    layer->window = (struct window){side, side, layer_settle(layer, STRIDE, 1), pad};
    if (layer_needs_image(layer) < 0)
        return -1;
    return layer_slide_window(layer, pad_after(layer), layer_get(layer, FILTERS, 0));
}

static size_t declare(const struct layer *layer, const struct model *model,
                      struct parameter *parameters)
{
    (void)model;
    size_t count = layer_get(layer, FILTERS, 0), side = layer_get(layer, SIDE, 0);
    struct shape filters = {4, {count, side, side, extent_of(&layer->input->shape).channels}};
    parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_MATRIX, .shape = filters};
    parameters[BIAS] = (struct parameter){"bias", PARAMETER_BIAS, .shape = vector_of(count)};
    return 2;
}

static wire filters_with_channels_first(const struct parameter *filters, struct onnx *onnx)
{
    const size_t *axis = filters->shape.axis;
    size_t taps = axis[1] * axis[2], channels = axis[3];
    float *to = arena_allocate(&onnx->arena, filters->count, sizeof *to);
    if (!to)
        return 0;
    const float *from = onnx->model->weights + filters->offset;
    for (size_t filter = 0; filter < axis[0]; filter++)
        for (size_t tap = 0; tap < taps; tap++)
            for (size_t channel = 0; channel < channels; channel++)
                to[(filter * channels + channel) * taps + tap] = *from++;
    struct shape shape = {4, {axis[0], channels, axis[1], axis[2]}};
    return onnx_add_constant(&onnx->file, ELEMENT_FLOAT, shape, to);
}

void onnx_convolve(struct onnx *onnx, const struct layer *layer, size_t after)
{
    struct window window = layer->window;
    onnx_as_images(onnx, layer->input);
    wire filters = filters_with_channels_first(&layer->parameters[WEIGHT], onnx);
    wire bias = onnx_parameter(onnx, &layer->parameters[BIAS]);
    struct onnx_node node = {"Conv", .inputs = {[1] = filters, bias}};
    node.attributes[0] = onnx_square("kernel_shape", window.width);
    node.attributes[1] = onnx_pads(window.pad, after);
    if (window.stride > 1)
        node.attributes[2] = onnx_square("strides", window.stride);
    onnx_apply_node(onnx, node);
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    onnx_convolve(onnx, layer, pad_after(layer));
}

const struct layer_type conv_layer = {
    .name = "conv",
    .arguments[FILTERS] = {"N", .least = 1, .most = MOST_ROW_VALUES},
    .arguments[SIDE] = {"K", .least = 1, .most = MOST_SIDE},
    .arguments[STRIDE] = {"S", 1, MOST_STRIDE, .key = "stride"},
    .arguments[PAD] = {"P", 0, MOST_SIDE, .key = "pad"},
    .meaning = "N filters of K by K pixels",
    .connect = connect,
    .declare = declare,
    .to_onnx = to_onnx,
};
