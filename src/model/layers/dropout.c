/* dropout: in training, zeroes values at random and scales up the rest. */
#include "model/model.h"

static int connect(struct layer *layer, const struct model *model)
{
    (void)model;
    layer->output->bounds = layer->input->bounds;
    return 0;
}

const struct layer_type dropout_layer = {
    .name = "dropout",
    .arguments = {{"P", .is_chance = true}},
    .meaning = "a chance P that is at least 0 and below 1",
    .connect = connect,
};
