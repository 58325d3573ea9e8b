/*
 * residual, shortcut, repeat and end: the words that shape the graph, which graph.c follows. Only
 * the end of a residual block does any work: it adds its two paths.
 */
#include "model/onnx.h"

static int connect_sum(struct layer *layer, const struct model *model)
{
    (void)model;
    const struct value *input = layer->input, *addend = layer->addend;
    layer->output->shape = input->shape.rank < addend->shape.rank ? addend->shape : input->shape;
    layer->output->bounds = (struct bounds){input->bounds.least + addend->bounds.least,
                                            input->bounds.most + addend->bounds.most};
    return 0;
}

static void sum_to_onnx(const struct layer *layer, struct onnx *onnx)
{
    struct onnx_value input = onnx->rows;
    bool images = layer->output->shape.rank > 1;
    onnx->rows = onnx->values[layer->addend - onnx->model->values];
    if (images)
        onnx_as_images(onnx, layer->addend);
    wire addend = onnx->rows.wire;
    onnx->rows = input;
    if (images)
        onnx_as_images(onnx, layer->input);
    onnx_apply(onnx, "Add", addend);
}

const struct layer_type residual_layer = {.name = "residual"};
const struct layer_type shortcut_layer = {.name = "shortcut"};
const struct layer_type end_layer = {"end", .connect = connect_sum, .to_onnx = sum_to_onnx};

const struct layer_type repeat_layer = {
    .name = "repeat",
    .arguments = {{"N", .least = 1, .most = MOST_LAYERS}},
    .meaning = "N copies of the layers up to its end",
};
