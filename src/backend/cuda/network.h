/*
 * The CUDA back end's insides. Everything that a step touches stays on the device, and the host
 * only replays graphs of many steps.
 *
 * The back end owns all that it points to, on the device and off it, but for the model.
 */
#ifndef BACKEND_CUDA_NETWORK_H
#define BACKEND_CUDA_NETWORK_H

#include "backend/cuda/library.h"
#include "kernels/network/cuda/kernels.h"
#include "model/backend.h"
#include "model/stages.h"

/* Graphs hold 1, 4, 16 and 64 steps. */
enum { GRAPHS = 4, GRAPH_GROWTH = 4, LONGEST_GRAPH = 64 };

struct node {
    const struct stage *stage;
    struct op op;
    /* A dense op's products, where cuBLASLt makes them. */
    struct library_product *forward, *backward;
    bool forward_is_finished; /* by the library's own epilogue */
};

/* Device memory that grows to fit a block. */
struct slot {
    char *memory;
    size_t size;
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
    struct plan plan; /* its intake points to the device */
    struct objective objective;
    struct queue queue;
    struct library library;

    struct node *nodes;
    size_t head; /* how many of the last nodes one kernel trains */
    struct parameters parameters;
    float *statistics;
    double *squares;
    struct batch batches[2]; /* one is gathered while the other is trained on */
    struct step *steps;      /* of the series that is running */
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

/* 0, or a failure that says what was being done. */
int cuda_check(cudaError_t status, const char *doing);
/* On failure, says how much was wanted for `what`, how much is free, and which flag to lower. */
int device_allocate(void *pointer_address, size_t size, const char *what, const char *flag);

/* layout.c: shapes the ops, and gives everything its place in device memory. */
int network_lay_out(struct backend *backend);

/* state.c: between the model's arrays and the device's, which are padded and split. */
int state_put(struct backend *backend);
int state_get(struct backend *backend);

/* blocks.c */
int block_load(struct backend *backend, size_t slot, const struct block *block);
void blocks_free(struct backend *backend);

/* series.c: enqueues the next `count` of host_steps, at most LONGEST_SERIES. */
enum series_kind { SERIES_TRAINING, SERIES_SCORES, SERIES_OUTPUTS };
int series_enqueue(const struct backend *backend, size_t count, enum series_kind kind);

#endif
