/*
 * A model as back ends run it. Each stage is one pass over memory: a layer that mixes values,
 * with the pooling, activation and dropout that follow it folded in.
 *
 * A plan borrows its model's layers, and owns the rest.
 */
#ifndef MODEL_STAGES_H
#define MODEL_STAGES_H

#include "kernels/network/activation.h"
#include "kernels/network/input-transform.h"
#include "model/model.h"

enum stage_kind {
    STAGE_DENSE,
    STAGE_CONV,
    STAGE_BATCHNORM,
    STAGE_POOL, /* with a window of 1, it only carries a activation that no other stage could take
                 */
    STAGE_KINDS
};

struct stage {
    enum stage_kind kind;
    const struct layer *layer;
    struct extent input, output;
    size_t window; /* of the pooling; in a convolution, 1 or 2 */
    struct activation activation;
};

struct plan {
    struct input_transform transform; /* with no shift or flip */
    struct stage *stages;
    size_t count;
    size_t first_trained; /* no gradient is needed below this stage */
    bool softmax;
    struct arena arena;
};

/* Free the plan even if this fails. */
int plan_create(struct plan *plan, const struct model *model);
void plan_free(struct plan *plan);

#endif
