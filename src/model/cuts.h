/*
 * Places at which a model can be cut: to freeze what lies on one side, or to run only that.
 */
#ifndef MODEL_CUTS_H
#define MODEL_CUTS_H

#include "model/model.h"

/* From and to a layer's place, counted from 1. A first of 0 stands for no layers. */
struct layer_range {
    size_t first, last;
};

/* From "N", "N-M", or "body": all that comes before the last dense layer. */
int layer_range_parse(const struct model *model, const char *text, struct layer_range *range);
/* Fails if that would leave nothing to train. */
int model_freeze(struct model *model, struct layer_range range);
/*
 * How many of the first layers give the same outputs in every epoch, and can be left out of a step
 * once those are known. They end outside any block, at no more than `most_values` a row. It may be
 * 0.
 */
size_t model_fixed_layers(const struct model *model, size_t most_values);
/* The first layers as a model of targets, which borrows all that it points to and must not be
 * freed. */
int model_up_to(const struct model *model, size_t layers, struct model *view);

#endif
