/* maxpool and avgpool: the largest or the mean of each window of an image, or of all of it. */
#include "model/onnx.h"

enum { SIDE, STRIDE, PAD };
enum { MOST_SIDE = 16 }; /* so that a byte can tell a window's pixels apart */

static int connect_whole(struct layer *layer, struct extent image)
{
    if (layer_has(layer, STRIDE) || layer_has(layer, PAD))
        return failure_as(STATUS_USAGE, "without N it takes the whole image, and has no options");
    layer->window = (struct window){image.height, image.width, 1, 0};
    layer->output->shape = (struct shape){3, {1, 1, image.channels}};
    return 0;
}

static int connect(struct layer *layer, const struct model *model)
{
    (void)model;
    struct extent image = extent_of(&layer->input->shape);
    layer->output->bounds = layer->input->bounds;
    if (layer_needs_image(layer) < 0)
        return -1;
    if (!layer_has(layer, SIDE))
        return connect_whole(layer, image);
    size_t side = layer_get(layer, SIDE, 0), pad = layer_settle(layer, PAD, 0);
    if (2 * pad > side)
        return failure_as(STATUS_USAGE, "pad may be at most half of N");
    layer->window = (struct window){side, side, layer_settle(layer, STRIDE, side), pad};
    return layer_slide_window(layer, pad, image.channels);
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    bool averages = layer->type == &avgpool_layer;
    struct window window = layer->window;
    onnx_as_images(onnx, layer->input);
    if (!layer_has(layer, SIDE)) {
        onnx_apply(onnx, averages ? "GlobalAveragePool" : "GlobalMaxPool", 0);
        return;
    }
    struct onnx_node node = {.operation = averages ? "AveragePool" : "MaxPool"};
    node.attributes[0] = onnx_square("kernel_shape", window.width);
    node.attributes[1] = onnx_square("strides", window.stride);
    if (window.pad)
        node.attributes[2] = onnx_pads(window.pad, window.pad);
    onnx_apply_node(onnx, node);
}

const struct layer_type maxpool_layer = {
    .name = "maxpool",
    .arguments[SIDE] = {"N", 1, MOST_SIDE, .optional = true},
    .arguments[STRIDE] = {"S", 1, MOST_STRIDE, .key = "stride"},
    .arguments[PAD] = {"P", 0, MOST_SIDE / 2, .key = "pad"},
    .meaning = "windows of N by N pixels",
    .connect = connect,
    .to_onnx = to_onnx,
};

const struct layer_type avgpool_layer = {
    .name = "avgpool",
    .arguments[SIDE] = {"N", 1, MOST_SIDE, .optional = true},
    .arguments[STRIDE] = {"S", 1, MOST_STRIDE, .key = "stride"},
    .meaning = "windows of N by N pixels",
    .connect = connect,
    .to_onnx = to_onnx,
};
