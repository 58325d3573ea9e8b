/*
 * A model as back ends run it. The planner decides what is fused, which gradients are needed, the
 * order of the work and where each array lies; a back end only follows.
 *
 * A step runs the stages in order, and then the tasks. A plan borrows its model, and owns the rest.
 */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "kernels/network/activation.h"
#include "kernels/network/input-transform.h"
#include "model/backend.h"

enum stage_kind {
    STAGE_GATHER, /* the first, and no other: the input layers */
    STAGE_EMBED,
    STAGE_DENSE,
    STAGE_CONV,
    STAGE_TDNN,
    STAGE_RECURRENT,
    STAGE_TIMEPOOL,
    STAGE_BATCHNORM,
    STAGE_POOL,
    STAGE_GLOBAL_POOL,
    STAGE_IDENTITY, /* it only carries a sum or an activation that no other stage could take */
    STAGE_KINDS
};

/* A batch of values, or of their gradients. Arrays that are never in use together share memory. */
struct array {
    size_t offset, size;        /* in the workspace, in values */
    size_t first_use, last_use; /* in phases: each ends before the next begins */
};

/*
 * One pass over memory: a layer that mixes values, with the pooling, residual sum, activation and
 * dropout that follow it folded in.
 */
struct stage {
    enum stage_kind kind;
    const struct layer *layer;
    struct stage *source, *addend; /* whose outputs it reads, and adds to its own; or NULL */
    size_t readers;                /* of its outputs, either way */
    struct extent input, unpooled, output;
    bool pools;                  /* a convolution may take the largest of each 2 by 2 pixels */
    const struct layer *pooling; /* batchnorm may take windows of 2 or 3 at stride 2; or NULL */
    struct activation activation;
    bool learns; /* it has parameters that are not frozen, and the plan has updates */
    bool needs_gradient;
    const struct stage *completed_by; /* the reader whose backward task completes it; or NULL */

    /* The gather has none of these, since a back end may gather ahead. */
    struct array *outputs;
    struct array *preactivation;   /* the outputs, unless the backward pass needs both */
    struct array *gradient;        /* of the preactivation */
    struct array *output_gradient; /* only where the sum comes last, and so needs that instead */
};

/*
 * Where a task sends the gradient of a stage's outputs. Of several readers, the earlier ones leave
 * a partial sum. The last completes it, and takes it back through that stage's activation.
 */
struct route {
    const struct stage *to; /* NULL where no gradient is needed */
    struct array *partial;  /* to be added; or NULL */
    struct array *result;
    bool completes;
};

enum task_kind {
    TASK_LOSS,
    TASK_BACKWARD, /* a stage's input gradient, and any of its update that can go with that */
    TASK_PASS,     /* a gradient that a sum or an identity hands on as it is */
    TASK_UPDATE,   /* the rest of a stage's update */
    TASK_APPLY_STORED,
};

struct task {
    enum task_kind kind;
    const struct stage *stage;
    struct array *passed; /* by TASK_PASS */
    struct route route;
    bool overlaps; /* it needs nothing from the tasks of its phase, and does not begin a new one */
    bool in_head;  /* the loss's kernel does it */
};

/* Fused updates a weight while its gradient is made. Stored first keeps every gradient. */
enum update_mode { UPDATE_NONE, UPDATE_FUSED, UPDATE_STORED };

struct plan {
    struct input_transform transform;
    struct objective objective;
    int32_t blank; /* the column, where the loss is ctc's; else -1 */
    enum update_mode updates;
    struct update_rule *rules; /* one for each of the model's parameters */
    struct stage *stages;
    struct task *tasks; /* the loss first; only a training step goes on to the rest */
    struct array *arrays;
    size_t stage_count, task_count, array_count;
    size_t workspace; /* values */
    struct arena arena;
};

/* What a back end asks of its plan. */
struct plan_request {
    size_t batch;
    size_t (*pitch_of)(size_t channels); /* of a padded pixel; or NULL */
    size_t head;  /* stages that it fuses with the loss: at most plan_longest_head() */
    bool unpools; /* a convolution's gradient is stored at its size before pooling */
};

/* Settles the stages. Free the plan even if this fails. */
int plan_create(struct plan *plan, const struct backend_setup *setup);
/* Of the products that take one row forward. */
double plan_multiplies(const struct plan *plan);
/* How many of the last stages are a plain chain of dense ones, above another that is trained. */
size_t plan_longest_head(const struct plan *plan);
/* Settles the tasks and the arrays. */
int plan_schedule(struct plan *plan, const struct plan_request *request);
void plan_free(struct plan *plan);

static inline struct stage *plan_last(const struct plan *plan)
{
    return &plan->stages[plan->stage_count - 1];
}

#endif
