/*
 * members: makes the model an ensemble. Each member has all the other layers, with its own weights.
 */
#include "model/model.h"

static int connect(struct layer *layer, const struct model *model)
{
    return layer == model->layers ? 0 : failure("must be the first layer");
}

const struct layer_type members_layer = {
    .name = "members",
    .arguments = {{"N", .least = 1, .most = MOST_MEMBERS}},
    .meaning = "an ensemble of N",
    .is_input = true,
    .connect = connect,
};
