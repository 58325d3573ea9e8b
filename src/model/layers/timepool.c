/* timepool: the mean of an item's rows, as its one row. */
#include "model/onnx.h"

static int connect(struct layer *layer, const struct model *model)
{
    layer->output->shape = vector_of(shape_size(&layer->input->shape));
    layer->output->frames_a_row = WHOLE_ITEM;
    return layer_needs_time(layer, model);
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    struct attribute axes = {"axes", ATTRIBUTE_INTS, 1, .integers = {0}};
    onnx_as_vectors(onnx, layer->input);
    onnx_apply_node(onnx, (struct onnx_node){"ReduceMean", .attributes = {axes}});
}

const struct layer_type timepool_layer = {"timepool", .takes_items = true, .connect = connect,
                                          .to_onnx = to_onnx};
