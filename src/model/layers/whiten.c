/* whiten: a frozen first convolution, which decorrelates patches. whitening.c gives its weights. */
#include "model/onnx.h"

enum { SIDE, STRIDE };
enum { USUAL_SIDE = 2, MOST_SIDE = 16 };

static size_t patch_size(const struct layer *layer)
{
    return window_taps(layer->window) * extent_of(&layer->input->shape).channels;
}

/* Each component comes with both signs, so that the activation after it loses nothing. */
static int connect(struct layer *layer, const struct model *model)
{
    size_t side = layer_settle(layer, SIDE, USUAL_SIDE);
    layer->window = (struct window){side, side, layer_settle(layer, STRIDE, 1), 0};
    if (layer != model->layers && !layer[-1].type->is_input)
        return failure("must come first, after any gray and norm");
    if (!model_takes_images(model))
        return failure("needs a data set of images");
    if (patch_size(layer) > MOST_WHITENED)
        return failure("its patches have %zu values, past the limit of %d", patch_size(layer),
                       MOST_WHITENED);
    return layer_slide_window(layer, 0, 2 * patch_size(layer));
}

static size_t declare(const struct layer *layer, const struct model *model,
                      struct parameter *parameters)
{
    size_t count = 2 * patch_size(layer), side = layer->window.width;
    struct shape filters = {4, {count, side, side, extent_of(&layer->input->shape).channels}};
    (void)model;
    parameters[WEIGHT] =
        (struct parameter){"weight", PARAMETER_MATRIX, .shape = filters, .frozen = true};
    parameters[BIAS] =
        (struct parameter){"bias", PARAMETER_BIAS, .shape = vector_of(count), .frozen = true};
    return 2;
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    onnx_convolve(onnx, layer, 0);
}

const struct layer_type whiten_layer = {
    .name = "whiten",
    .arguments[SIDE] = {"K", 1, MOST_SIDE, .optional = true},
    .arguments[STRIDE] = {"S", 1, MOST_STRIDE, .key = "stride"},
    .meaning = "patches of K by K pixels",
    .connect = connect,
    .declare = declare,
    .to_onnx = to_onnx,
};
