/* splice: joins each frame's neighbours to it, as an image of time by feature. */
#include "model/onnx.h"

enum { CONTEXT };
enum { MOST_CONTEXT = 1000 };

static size_t frames_of(const struct layer *layer)
{
    return 2 * layer_get(layer, CONTEXT, 0) + 1;
}

size_t model_context(const struct model *model)
{
    const struct layer *splice = model_find(model, &splice_layer);
    return splice ? layer_get(splice, CONTEXT, 0) : 0;
}

static int connect(struct layer *layer, const struct model *model)
{
    layer->output->shape =
        (struct shape){3, {frames_of(layer), shape_size(&layer->input->shape), 1}};
    return layer_needs_time(layer, model);
}

/* The rows are one item's frames. Row r gathers r - context to r + context, kept within them. */
static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    struct onnx_file *file = &onnx->file;
    size_t frames = frames_of(layer);
    int64_t offsets[2 * MOST_CONTEXT + 1];
    for (size_t i = 0; i < frames; i++)
        offsets[i] = (int64_t)i - (int64_t)(frames / 2);
    onnx_cast(onnx, ELEMENT_FLOAT);
    wire zero = onnx_whole(onnx, 0), one = onnx_whole(onnx, 1);
    wire count =
        onnx_combine(onnx, "Gather", onnx_combine(onnx, "Shape", onnx->rows.wire, 0), zero);
    wire last = onnx_combine(onnx, "Sub", count, one);
    wire places = onnx_add_node(file, &(struct onnx_node){"Range", .inputs = {zero, count, one}});
    places = onnx_combine(onnx, "Unsqueeze", places, onnx_wholes(onnx, &(int64_t){1}, 1));
    places = onnx_combine(onnx, "Add", places, onnx_wholes(onnx, offsets, frames));
    places = onnx_add_node(file, &(struct onnx_node){"Clip", .inputs = {places, zero, last}});
    onnx_apply(onnx, "Gather", places);
}

const struct layer_type splice_layer = {
    .name = "splice",
    .arguments = {[CONTEXT] = {"N", .most = MOST_CONTEXT}},
    .meaning = "N frames on each side",
    .is_input = true,
    .connect = connect,
    .to_onnx = to_onnx,
};
