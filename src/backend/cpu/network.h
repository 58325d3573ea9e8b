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
#include "kernels/network/cpu/pointwise.h"
#include "plan/plan.h"

/* A stage, with its arrays. Each has a row for each of the batch's, without padding. */
struct node {
    const struct stage *stage;
    const struct node_kind *kind;
    const struct gemm *forward_gemm, *backward_gemm; /* the second makes both gradients */
    struct matrix inputs, weights, gradient;
    const float *addend;
    float *outputs, *slopes; /* the latter in the plan's array for the preactivation */
    /* A dense node packs what it makes for another, while that is in cache. */
    struct node *packs_for;
    bool inputs_come_packed, gradient_comes_packed;
    void *own; /* what only this kind of stage knows */
};

struct backend {
    struct backend_setup setup;
    struct model *model;
    struct plan plan;

    struct pool *pool;
    size_t threads;
    struct node *nodes; /* one for each stage */
    float *workspace;   /* the plan's */
    struct block blocks[BLOCK_SLOTS];

    uint32_t *examples;       /* the batch's */
    struct score *row_scores; /* likewise */
    float *scratch;           /* for each thread: a patch of a product, or a frame */
    size_t scratch_size;
    float *gradients; /* stored ones, laid out as the weights are */
    double *squares;  /* each thread's share of their squared norm */
    struct arena arena;
};

/* One thread's view of one step. */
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

extern const struct node_kind cpu_embed, cpu_dense, cpu_conv, cpu_batchnorm, cpu_pool, cpu_identity;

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

/* One of a node's own, by its place among them. */
static inline const struct parameter *parameter_of(const struct node *node, size_t which)
{
    return &node->stage->layer->parameters[which];
}

static inline float *weights_of(const struct backend *backend, const struct node *node,
                                size_t which)
{
    return backend->model->weights + parameter_of(node, which)->offset;
}

static inline void barrier(const struct worker *worker)
{
    pool_barrier(worker->backend->pool);
}

static inline struct range my_share(const struct worker *worker, size_t total, size_t grain)
{
    return share_of(total, grain, worker->member, worker->backend->threads);
}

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

/* epilogues.c: for the values that begin at `place`, which the caller has just written. */

/* In a node's outputs: the sum, activation and dropout. */
void finish_outputs(const struct worker *worker, struct node *node, size_t place, size_t count);
/* In a route's result: the partial sum, and if that completes it, the way back through those. */
void finish_gradient(const struct worker *worker, const struct route *route, size_t place,
                     size_t count);

/* update.c */

/*
 * Updates the grid of weights that begins at `first` in a parameter, or stores its gradient for
 * later. The gradient's rows lie end to end.
 */
void update_parameter(const struct worker *worker, const struct parameter *parameter, size_t first,
                      struct grid grid, const float *gradient);
/* Clips the stored gradients, and updates every parameter. */
void update_stored(const struct worker *worker);

#endif
