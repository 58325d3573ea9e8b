/* softmax: makes the outputs probabilities, and the loss the cross-entropy. */
#include "model/onnx.h"

static int connect(struct layer *layer, const struct model *model)
{
    if (layer + 1 != model->layers + model->layer_count)
        return failure("must be the last layer");
    if (!schema_has_labels(&model->schema))
        return failure("needs class labels, but the data has numeric targets; leave it out");
    if (model->classes.count < 2)
        return failure("needs at least two classes, but the data has %zu", model->classes.count);
    layer->output->shape = vector_of(shape_size(&layer->input->shape));
    return 0;
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    onnx_as_vectors(onnx, layer->input);
    onnx_apply(onnx, "Softmax", 0);
}

const struct layer_type softmax_layer = {"softmax", .connect = connect, .to_onnx = to_onnx};
