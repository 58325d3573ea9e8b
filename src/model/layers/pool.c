/* maxpool: the largest in each window of an image. */
#include "model/onnx.h"

enum { SIDE };
enum { MOST_SIDE = 16 };

static int connect(struct layer *layer, const struct model *model)
{
    (void)model;
    struct extent image = extent_of(&layer->input->shape);
    size_t side = layer_get(layer, SIDE, 0);
    if (layer_needs_image(layer) < 0)
        return -1;
    if (side > image.height || side > image.width)
        return failure("needs at least %zux%zu pixels, but its input is %s", side, side,
                       shape_text(&layer->input->shape).text);
    layer->window = (struct window){side, side, side, 0};
    layer->output->shape =
        (struct shape){3, {image.height / side, image.width / side, image.channels}};
    layer->output->bounds = layer->input->bounds;
    return 0;
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    struct attribute side = onnx_square("kernel_shape", layer->window.width);
    onnx_as_images(onnx, layer->input);
    onnx_apply_node(
        onnx, (struct onnx_node){
                  "MaxPool", .attributes = {side, onnx_square("strides", layer->window.stride)}});
}

const struct layer_type maxpool_layer = {
    .name = "maxpool",
    .arguments = {[SIDE] = {"N", .least = 1, .most = MOST_SIDE}},
    .meaning = "windows of N by N pixels",
    .connect = connect,
    .to_onnx = to_onnx,
};
