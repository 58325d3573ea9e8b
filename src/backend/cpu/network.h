/*
 * The CPU back end's insides. A team of threads runs every step together: each takes its share of
 * a stage, and all meet at a barrier before the next. It trains the model's own arrays in place.
 *
 * The back end's arena owns every array here but the model's and the blocks'.
 */
#ifndef BACKEND_CPU_NETWORK_H
#define BACKEND_CPU_NETWORK_H

#include "base/pool.h"
#include "kernels/network/cpu/gemm.h"
#include "kernels/network/cpu/pointwise.h"
#include "kernels/network/objective.h"
#include "model/backend.h"
#include "model/stages.h"

/* A stage, with its arrays. Each has a row for each of the batch's, without padding. */
struct node {
    const struct stage *stage;
    struct node *below, *above;                      /* NULL at the ends */
    bool passes_gradient;                            /* to the node below */
    const struct gemm *forward_gemm, *backward_gemm; /* the second makes both gradients */
    struct matrix inputs, weights;
    float *outputs, *preactivation; /* the activation */
    uint8_t *argmax;                /* of the pooling */
    struct matrix gradient;         /* of the values before the activation */
    void *own;                      /* what only this kind of stage knows */
};

struct backend {
    struct backend_setup setup;
    struct model *model;
    struct plan plan;
    struct objective objective;

    struct pool *pool;
    size_t threads;
    struct node *nodes;
    struct block blocks[BLOCK_SLOTS];

    uint32_t *examples;       /* the batch's */
    struct score *row_scores; /* likewise */
    float *scratch;           /* for each thread: a patch of a product, or a frame */
    size_t scratch_size;
    float *gradients; /* only with clipping: like the weights */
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

/* The team meets after `forward` and after `backward`, but not between one `learn` and the next. */
struct node_kind {
    void (*create)(struct backend *backend, struct node *node);
    void (*forward)(const struct worker *worker, struct node *node);
    /* Gives the node below its gradient, if it needs one. */
    void (*backward)(const struct worker *worker, struct node *node);
    /* Once no `backward` needs the weights any more. NULL where there are none. */
    void (*update_parameter)(const struct worker *worker, struct node *node);
};

extern const struct node_kind dense_node, conv_node, batchnorm_node, pool_node;

const struct gemm *blas_gemm(void);

static inline bool is_trainable(const struct backend *backend)
{
    return backend->model->moments != NULL;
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

/* This thread's part of some weights, or of the step's rows of another matrix. It may be empty. */
struct tile my_tile(const struct worker *worker, const struct matrix *matrix);
/* Gives one of a node's matrices the packed copies that its products need. */
void add_copies(struct backend *backend, const struct node *node, struct matrix *matrix);
void pack(const struct matrix *matrix, struct tile tile);
/* The whole team packs a matrix that it has met since writing, and meets again. */
void pack_together(const struct worker *worker, const struct matrix *matrix);

/* A node's activation, forwards and backwards, on the values that begin at `place` in its arrays.
 */
void finish_outputs(const struct worker *worker, struct node *node, size_t place, size_t count);
void finish_gradient(const struct worker *worker, struct node *node, size_t place, size_t count);
/*
 * Updates the grid of weights that begins at `first` in a parameter, or stores its gradient for
 * later. The gradient's rows lie end to end.
 */
void update_parameter(const struct worker *worker, const struct parameter *parameter, size_t first,
                      struct grid grid, const float *gradient);
/* With clipping, once the team has met after the last learn(). */
void update_stored(const struct worker *worker);

#endif
