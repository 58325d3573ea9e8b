/*
 * A model, put together from another program's operations and tensors. Shapes are checked as each
 * operation is added, and nothing large is allocated until they all have been.
 *
 * The model's arena owns the operations, which borrow their tensors.
 */
#ifndef IMPORT_BUILDER_H
#define IMPORT_BUILDER_H

#include "import/foreign.h"
#include "model/model.h"

struct operation {
    struct layer layer; /* of no type, for the data */
    struct value output;
    struct operation *input, *addend;
    struct operation *dominator; /* the latest that every path to this one passes */

    /* As PyTorch lays them out, by the layer's parameters. A bias may be absent. */
    struct foreign tensors[MOST_LAYER_PARAMETERS];
    bool inputs_by_outputs; /* a dense matrix lies the other way round */
    bool channels_first;    /* it takes an image that was flattened in that order */
    double epsilon;         /* of a batchnorm */
    size_t place;           /* among the model's layers, from 1 */
};

struct builder {
    struct model *model;
    struct operation *operations; /* the data first */
    size_t count;
    bool gray;
    struct scaling inputs, targets; /* each has no count until it is needed */
};

/* Once the model has its schema's shape. */
int builder_start(struct builder *builder, struct model *model);
/* Each is NULL on failure. The word is one of nn-init(1). */
struct operation *builder_apply(struct builder *builder, struct operation *input,
                                const char *format, ...) PRINTF_LIKE(3);
struct operation *builder_add(struct builder *builder, struct operation *one,
                              struct operation *other);
/* Gives an operation one of its tensors, if that is sound and has the shape for it. */
int builder_give(struct builder *builder, struct operation *operation, size_t which,
                 const struct foreign *tensor);
/* The scaling of the data, or of `count` targets, which begins by changing nothing. NULL on
 * failure. */
struct scaling *builder_inputs(struct builder *builder);
struct scaling *builder_targets(struct builder *builder, size_t count);
/* Once the model has its answers too: gives it all that leads to `last`, and perhaps a softmax. */
int builder_finish(struct builder *builder, struct operation *last, bool softmax);

#endif
