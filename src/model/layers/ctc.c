/* ctc: a softmax for each row, and the loss of all the ways that those can spell a transcript. */
#include "model/onnx.h"

static int connect(struct layer *layer, const struct model *model)
{
    if (layer + 1 != model->layers + model->layer_count)
        return failure("must be the last layer");
    if (!schema_has_transcripts(&model->schema))
        return failure("needs transcripts, which nn-prep audio --transcripts gives the data");
    if (model->classes.count < 2 || names_find(&model->classes, BLANK_CLASS) < 0)
        return failure("needs some text in the transcripts, and a class for the blank");
    layer->output->shape = vector_of(shape_size(&layer->input->shape));
    return layer_needs_time(layer, model);
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    softmax_layer.to_onnx(layer, onnx);
}

const struct layer_type ctc_layer = {"ctc", .takes_items = true, .connect = connect,
                                     .to_onnx = to_onnx};
