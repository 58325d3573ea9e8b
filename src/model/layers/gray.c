/* gray: the luma of a colour image. */
#include "model/onnx.h"

static int connect(struct layer *layer, const struct model *model)
{
    struct extent image = extent_of(&layer->input->shape);
    if (layer != model_first_layer(model))
        return failure("must be the first layer");
    if (layer_needs_image(layer) < 0)
        return -1;
    if (image.channels != 1 && image.channels != 3)
        return failure("needs 1 or 3 channels, but its input is %s",
                       shape_text(&layer->input->shape).text);
    layer->output->shape = (struct shape){3, {image.height, image.width, 1}};
    return 0;
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    static const double luma[] = {0.299, 0.587, 0.114};
    if (extent_of(&layer->input->shape).channels == 3)
        onnx_apply(onnx, "MatMul", onnx_doubles(onnx, (struct shape){2, {3, 1}}, luma));
}

const struct layer_type gray_layer = {
    .name = "gray",
    .is_input = true,
    .connect = connect,
    .to_onnx = to_onnx,
};
