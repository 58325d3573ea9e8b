/*
 * The CUDA back end's insides. Everything that a step touches stays on the device, and the host
 * only replays graphs of many steps.
 *
 * The back end owns all that it points to, on the device and off it, but for the model.
 */
#ifndef BACKEND_CUDA_NETWORK_H
#define BACKEND_CUDA_NETWORK_H

#include "backend/cuda/library.h"
#include "kernels/network/cuda/sequences.h"
#include "plan/plan.h"

/* Graphs hold 64, 16, 4 and 1 steps. Slow steps have no need of the longer ones. */
enum { GRAPHS = 4, GRAPH_GROWTH = 4, LONGEST_GRAPH = 64 };

/* The two products of a GRU or an LSTM, and the recurrence between them. */
struct recurrent {
    struct op from_inputs, from_states;
    struct recurrent_op cells;
};

/* A stage on the device. */
struct node {
    const struct stage *stage;
    const struct node_kind *kind;
    struct op op; /* without its inputs and addend, which may be those of the step's batch */
    struct device_timeline *timeline; /* or NULL */
    struct layout weight_run;         /* how a row of its weights is padded */
    size_t scratch_size;
    size_t widest_row; /* of any array in that */
    bool has_argmax;
    bool takes_patches; /* and its op is then a convolution of 1 by 1 on those */
    void *patches;
    struct recurrent recurrent;
    /* A dense op's products, where cuBLASLt makes them. */
    struct library_product *forward, *backward;
    bool ends_in_library; /* going forward: no kernel of ours follows, for another to run beside */
};

/* A node's turn in one step. */
struct launch {
    const struct backend *backend;
    const struct node *node;
    struct queue queue, source_queue;
    struct op op;
    const void *sources; /* the op's inputs, unless it takes patches of them */
    enum order order;    /* the boldest that is safe */
    bool training;
};

/* A member is NULL where there is nothing to do. */
struct node_kind {
    /* Completes the op, but for its pointers. Returns the floats of scratch that it needs. */
    size_t (*configure)(const struct backend *backend, struct node *node);
    /* Once there is memory. */
    int (*prepare)(struct backend *backend, struct node *node);
    int (*forward)(const struct launch *launch);
    /* `sink` may be NULL. It must end in a kernel of ours that waits: others run beside that. */
    int (*backward)(const struct launch *launch, const struct gradient_sink *sink);
    void (*update)(const struct launch *launch);
};

extern const struct node_kind cuda_embed, cuda_dense, cuda_conv, cuda_batchnorm, cuda_pool,
    cuda_identity, cuda_tdnn, cuda_timepool, cuda_recurrent;

/* conv.c: whether the stage's window is better written out, from pictures with no padding. */
bool wants_patches(const struct stage *stage);
/* Completes an op whose inputs are plain rows of so many values, as a convolution of 1 by 1. */
void multiply_rows(const struct queue *queue, struct op *op, size_t values);
/* The last three of a node_kind, for any op that our own tiles multiply. */
int product_forward(const struct launch *launch);
int product_backward(const struct launch *launch, const struct gradient_sink *sink);
void product_update(const struct launch *launch);

enum { MUON_GRAM, MUON_SQUARE, MUON_NEXT, MUON_PRODUCTS };
enum { MUON_BRANCHES = 8 };

struct branch {
    cudaStream_t stream;
    cudaEvent_t event;
    void *gram, *polynomial;
};

/* Where a parameter lies on the device: in runs of `length` values, which begin `pitch` apart. */
struct placement {
    size_t offset, length, pitch;
    size_t rows, count; /* with padding */
    struct library_product *products[MUON_PRODUCTS];
};

/* Device memory that grows to fit a block. */
struct slot {
    char *memory;
    size_t size;
    const struct item *items; /* the block's own, on the host */
    size_t item_count;
};

/* Brings blocks to the device through two pinned buffers, on a stream of its own. */
struct loader {
    cudaStream_t stream;
    char *staging[2];
    cudaEvent_t emptied[2];
    size_t turn, held; /* which buffer is being filled, and with how much */
    char *destination;
};

struct backend {
    struct backend_setup setup;
    struct model *model;
    struct plan plan; /* its transform and objective point to the device */
    struct queue queue;
    struct library library;

    size_t (*pitch_of)(size_t channels); /* with their padding, which is one rule throughout */
    struct node *nodes;                  /* one for each stage */
    struct placement *placements;        /* one for each of the model's parameters */
    size_t head;                         /* how many of the last nodes one kernel trains */
    bool head_is_sliced;                 /* and then it leaves the forward product to its node */
    struct device_timeline *timelines;   /* NULL unless the model takes items */
    size_t timeline_count;
    struct ctc_job ctc;
    struct device_parameters parameters;
    char *workspace; /* the plan's */
    float *statistics;
    struct stored_update stored;
    struct branch branches[MUON_BRANCHES];
    struct batch batches[2]; /* one is gathered while the other is trained on */
    struct step *steps;      /* of the graph that is running */
    struct score *row_scores;
    uint32_t *cursor;
    char *memory; /* holds all of the above that is on the device */
    size_t memory_size;

    struct step *host_steps; /* mapped */
    struct score *host_scores;
    size_t posted; /* how far along those the cursor is, once the steps have run */
    cudaGraphExec_t graphs[GRAPHS];

    struct device_block *blocks;
    struct slot slots[BLOCK_SLOTS];
    struct loader loaders[2]; /* for training and for validation, which may load at once */
};

static inline struct node *node_of(const struct backend *backend, const struct stage *stage)
{
    return &backend->nodes[stage - backend->plan.stages];
}

static inline struct node *nodes_end(const struct backend *backend)
{
    return backend->nodes + backend->plan.stage_count;
}

static inline struct placement *placements_of(const struct backend *backend,
                                              const struct layer *layer)
{
    return backend->placements + (layer->parameters - backend->model->parameters);
}

static inline struct layout vector_layout(size_t values)
{
    return (struct layout){1, 1, values, round_up(values, VEC8)};
}

/* Each step of a graph has timelines of its own, and steps on items are never short. */
static inline size_t longest_graph(const struct backend *backend)
{
    return backend->timelines ? GRAPH_GROWTH : LONGEST_GRAPH;
}

static inline size_t value_size(const struct backend *backend)
{
    return backend->queue.bf16 ? 2 : 4;
}

/* An embedding's cells hold the numbers of rows, which bf16 would round. */
static inline bool gathers_floats(const struct backend *backend)
{
    return !backend->queue.bf16 || backend->plan.stages[1].kind == STAGE_EMBED;
}

static inline void *values_of(const struct backend *backend, const struct array *array)
{
    return array && backend->workspace ? backend->workspace + array->offset * value_size(backend)
                                       : NULL;
}

/* 0, or a failure that says what was being done. */
int cuda_check(cudaError_t status, const char *doing);
/* On failure, says how much was wanted for `what`, how much is free, and which flag to lower. */
int device_allocate(void *pointer_address, size_t size, const char *what, const char *flag);

/* layout.c: makes the nodes, and gives everything its place in device memory. */
int network_lay_out(struct backend *backend);

/* items.c: the timeline of this rate, which is made if it is new. NULL without items. */
struct device_timeline *timeline_at_rate(struct backend *backend, size_t frames_a_row);
/* For a node's rows in one step of a graph. Until there is memory, it has only their number. */
struct queue queue_of(const struct backend *backend, const struct node *node, size_t place);
size_t output_rows(const struct backend *backend, const struct step *step);

/* state.c: between the model's arrays and the device's, which are padded and split. */
int state_put(struct backend *backend);
int state_get(struct backend *backend);

/* muon.c: the values in a branch's gram, which are none without Muon; and its part of a step. */
size_t muon_gram_size(const struct backend *backend);
int muon_prepare(struct backend *backend);
int muon_update(const struct backend *backend, const struct queue *queue);
void muon_free(struct backend *backend);

/* blocks.c */
int block_load(struct backend *backend, size_t slot, const struct block *block);
void blocks_free(struct backend *backend);

/* step-graph.c: enqueues the next `count` of host_steps, at most longest_graph(). */
enum purpose { FOR_TRAINING, FOR_SCORES, FOR_OUTPUTS };
int enqueue_steps(const struct backend *backend, size_t count, enum purpose purpose);

#endif
