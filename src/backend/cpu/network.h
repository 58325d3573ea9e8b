/*
 * The CPU back end's insides. A team of threads runs every step together: each takes its share of
 * a stage, and all wait at a barrier before the next. It trains the model's own arrays in place.
 *
 * The back end's arena owns every array here but the model's and the blocks'.
 */
#ifndef BACKEND_CPU_NETWORK_H
#define BACKEND_CPU_NETWORK_H

#include "base/pool.h"
#include "kernels/network/cpu/gemm.h"
#include "kernels/network/cpu/indirect.h"
#include "kernels/network/cpu/pointwise.h"
#include "kernels/network/cpu/windows.h"
#include "plan/plan.h"

/* How the present step's items lie among the rows of all the values that have one rate. */
struct timeline {
    size_t frames_a_row;
    uint32_t *starts; /* each item's first row, and then the end */
    struct step step; /* whose count is of these rows */
};

/* A stage, with its arrays. Each has a row for each of the batch's, without padding. */
struct node {
    const struct stage *stage;
    const struct node_kind *kind;
    const struct timeline *timeline; /* of its outputs, where the model takes items; else NULL */
    const struct gemm *forward_gemm, *backward_gemm; /* the second makes both gradients */
    struct matrix inputs, weights, gradient;
    const float *addend;
    float *outputs, *slopes; /* the latter in the plan's array for the preactivation */
    /* A dense node packs what it makes for another, while that is in cache. */
    struct node *packs_for;
    bool inputs_come_packed, gradient_comes_packed;
    /* So does a convolution sum its outputs for batchnorm, and most readers sum its gradient. */
    struct node *sums_for;
    bool inputs_come_summed, gradient_comes_summed;
    void *own; /* what only this kind of stage knows */
};

struct backend {
    struct backend_setup setup;
    struct model *model;
    struct plan plan;

    struct pool *pool;
    size_t threads;
    enum vector_unit vectors;
    size_t passes;      /* that these weights have made; a trainer's are always new */
    struct node *nodes; /* one for each stage */
    float *workspace;   /* the plan's */
    struct block blocks[BLOCK_SLOTS];

    uint32_t *examples;         /* the batch's */
    struct score *row_scores;   /* likewise */
    struct item *items;         /* likewise, where the model takes items */
    struct timeline *timelines; /* the data's first */
    size_t item_count, answer_count, timeline_count;
    double *lattices; /* for each thread: ctc's */
    float *scratch;   /* for each thread: a patch of a product, or a frame */
    float *shared;    /* the team's scratch, for the length of one stage or task */
    size_t scratch_size, shared_size;
    float *gradients; /* stored ones, laid out as the weights are */
    double *squares;  /* each thread's share of a squared norm */
    struct arena arena;
};

/* One thread's view of one step. A node sees a step whose count is of its own outputs' rows. */
struct worker {
    struct backend *backend;
    const struct step *step;
    size_t member;
    float *scratch;
};

/* The whole team calls each of the last three. A member is NULL where there is nothing to do. */
struct node_kind {
    void (*create)(struct backend *backend, struct node *node);
    void (*forward)(const struct worker *worker, struct node *node);
    void (*backward)(const struct worker *worker, struct node *node, const struct route *route);
    void (*update)(const struct worker *worker, struct node *node);
};

extern const struct node_kind cpu_embed, cpu_dense, cpu_conv, cpu_winograd, cpu_blocked_conv,
    cpu_flat_conv, cpu_batchnorm, cpu_pool, cpu_identity, cpu_tdnn, cpu_recurrent, cpu_timepool;

/*
 * A convolution's time by cpu_winograd, as a share of its time in fp32 without. It may be infinite.
 */
double winograd_share(const struct stage *stage, size_t batch);
bool winograd_suits_bf16(const struct stage *stage, enum precision precision);

bool suits_blocked_conv(const struct stage *stage, const struct backend_setup *setup);
bool suits_flat_conv(const struct stage *stage, const struct backend_setup *setup);

const struct gemm *blas_gemm(void);

static inline struct node *node_of(const struct backend *backend, const struct stage *stage)
{
    return &backend->nodes[stage - backend->plan.stages];
}

static inline float *values_of(const struct backend *backend, const struct array *array)
{
    return array ? backend->workspace + array->offset : NULL;
}

static inline bool passes_gradient(const struct node *node)
{
    return node->stage->source->needs_gradient;
}

/* Whether batchnorm is all that follows a node's bias, which then has no gradient. */
static inline bool is_centred(const struct node *node)
{
    const struct stage *stage = node->stage;
    return node->sums_for && stage->readers == 1 && is_linear(stage->activation);
}

/* One of a node's own, by its place among them. */
static inline const struct parameter *parameter_of(const struct node *node, size_t which)
{
    return &node->stage->layer->parameters[which];
}

static inline struct update_rule rule_of(const struct backend *backend,
                                         const struct parameter *parameter)
{
    return backend->plan.rules[parameter - backend->model->parameters];
}

static inline float *weights_of(const struct backend *backend, const struct node *node,
                                size_t which)
{
    return backend->model->weights + parameter_of(node, which)->offset;
}

/* For create(). Both are in floats. */
static inline void need_scratch(struct backend *backend, size_t size)
{
    backend->scratch_size = larger(backend->scratch_size, round_up(size, LANES));
}

static inline void need_shared(struct backend *backend, size_t size)
{
    backend->shared_size = larger(backend->shared_size, size);
}

static inline void barrier(const struct worker *worker)
{
    pool_barrier(worker->backend->pool);
}

static inline struct range my_share(const struct worker *worker, size_t total, size_t grain)
{
    return share_of(total, grain, worker->member, worker->backend->threads);
}

/* Moves `*item` on to the one that has `row`, and gives that row's place in it. */
static inline size_t place_in_item(const uint32_t *starts, size_t *item, size_t row)
{
    while (starts[*item + 1] <= row)
        ++*item;
    return row - starts[*item];
}

/*
 * dense.c: the products of a node's `inputs`, `weights` and `gradient`. A result goes to `raw` as
 * it is, or if that is NULL through the stage's epilogue.
 */

void linear_create(struct backend *backend, struct node *node);
void linear_forward(const struct worker *worker, struct node *node, float *raw);
void linear_backward(const struct worker *worker, struct node *node, const struct route *route,
                     float *raw);
void linear_update(const struct worker *worker, struct node *node);
void update_bias(const struct worker *worker, const struct parameter *bias,
                 const struct matrix *gradient);

/* products.c */

const struct gemm *choose_gemm(enum precision precision, bool many_zeros);
/* Gives a node its weights as a matrix, and the GEMMs that suit it. */
void prepare_products(struct backend *backend, struct node *node);
/* Gives one of a node's matrices the packed copies that its products need. */
void add_copies(struct backend *backend, const struct node *node, struct matrix *matrix);
/* This thread's part of some weights, or of the step's rows of another matrix. It may be empty. */
struct tile my_tile(const struct worker *worker, const struct matrix *matrix);
void pack(const struct matrix *matrix, struct tile tile);
/* The whole team packs a matrix that was written before the last barrier, and waits at another. */
void pack_together(const struct worker *worker, const struct matrix *matrix);

/* 0, `step`, twice that and so on: the rows or terms of an indirect product. */
uint32_t *multiples_of(struct backend *backend, size_t step, size_t count);

/* epilogues.c: for the values that begin at `place`, which the caller has just written. */

/* In a node's outputs: the sum, activation and dropout. */
void finish_outputs(const struct worker *worker, struct node *node, size_t place, size_t count);
/* In a route's result: the partial sum, and if that completes it, the way back through those. */
void finish_gradient(const struct worker *worker, const struct route *route, size_t place,
                     size_t count);

/* pool.c: for a layer that takes the stage's input to its output. */
struct image_pooling pooling_of(const struct stage *stage, const struct layer *layer);

/* batchnorm.c: adds whole pixels of a batchnorm node's inputs, or its gradient, to its sums. */
void batchnorm_sum(const struct worker *worker, const struct node *node, bool of_gradient,
                   size_t place, size_t count);
/* Those of its inputs that have an output, which the sums of its gradient read. */
const float *batchnorm_picked(const struct node *node);

/* update.c */

/*
 * Updates the grid of weights that begins at `first` in a parameter, or stores its gradient for
 * later. The gradient's rows lie end to end.
 */
void update_parameter(const struct worker *worker, const struct parameter *parameter, size_t first,
                      struct grid grid, const float *gradient);
/* A convolution's bias: each thread sums its own images, and after a barrier all sums are added. */
void sum_bias_gradient(const struct worker *worker, const struct node *node, float *sums);
void update_summed_bias(const struct worker *worker, const struct node *node, float *sums,
                        size_t stride);
/* Clips the stored gradients, and updates every parameter. */
void update_stored(const struct worker *worker);
/* Each thread squares its share of LANES at a time, which it may have just written. */
double squares_together(const struct worker *worker, const float *values, size_t count);

/* muon.c */

/* Of the shared scratch, in floats. */
size_t muon_scratch(const struct parameter *matrix);
/* The stored gradient is multiplied by `factor`, and used up. */
void update_by_muon(const struct worker *worker, const struct parameter *matrix, float factor);

#endif
