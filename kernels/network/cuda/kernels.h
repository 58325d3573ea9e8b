/*
 * The CUDA kernels, as C sees them. Each function only enqueues; a failure shows in the runtime's
 * last error. Every pointer is to device memory that the caller owns.
 *
 * Values are bf16 or float throughout. Channels are padded with zeros to a multiple of eight, an
 * "vec8", so that every access is 16 bytes wide and every product suits the tensor cores. All
 * kernels cover a whole batch: the rows that a short one lacks are zeros with no gradient.
 */
#ifndef NETWORK_CUDA_KERNELS_H
#define NETWORK_CUDA_KERNELS_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "kernels/network/activation.h"
#include "kernels/network/input-transform.h"
#include "kernels/network/objective.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { VEC8 = 8, MOST_HEAD_OPS = 4, MOST_NORM_BLOCKS = 256, MOST_BATCHNORM_BLOCKS = 256 };

/*
 * Small steps are bound by the gaps between kernels. From Hopper on, a kernel may start while the
 * one before it runs, and this says how soon it may touch memory. Whatever the order, a kernel
 * ends only after the one before it has.
 */
enum order {
    ORDER_STRICT,        /* it starts once the one before has ended */
    ORDER_AFTER,         /* it reads the step early, and waits for all else */
    ORDER_WEIGHTS_FIRST, /* it reads its weights early too */
    ORDER_BESIDE,        /* it needs nothing from the last kernel that is not itself beside */
};

struct queue {
    cudaStream_t stream;
    const struct step *step;
    uint32_t rows; /* of a whole batch */
    bool bf16;
    bool hopper; /* or later: see runs_hopper_code() */
    uint32_t multiprocessors;
};

/* One row of a batch. A vector is a single pixel. */
struct layout {
    uint32_t height, width, channels;
    uint32_t pitch; /* channels with their padding */
};

SHARED uint32_t layout_pixels(struct layout layout)
{
    return layout.height * layout.width;
}

SHARED uint32_t layout_size(struct layout layout)
{
    return layout_pixels(layout) * layout.pitch;
}

/* Among `count` floats that are "halved": every vec8's first half, and then every second half. */
SHARED uint32_t split_planes_index(uint32_t place, uint32_t count)
{
    return place / VEC8 * (VEC8 / 2) + place % (VEC8 / 2) + place % VEC8 / (VEC8 / 2) * (count / 2);
}

/* All that is trained, in arrays with one indexing: padded matrices, and then padded vectors. */
struct parameters {
    void *weights;          /* what the products read */
    int16_t *remainders;    /* with bf16: see common/split.h */
    float *means, *squares; /* the optimiser's, halved; SGD has no squares */
    float *gradients;       /* halved; only with clipping, and then nothing is updated on the way */
    uint32_t matrix_count, count;
};

/* A stage on the device. */
struct op {
    struct layout input, output;
    uint32_t kernel; /* a convolution's; otherwise 0 */
    uint32_t window;
    struct activation activation;
    uint32_t weight, bias; /* places in the parameters */
    const void *inputs;
    void *outputs, *preactivation; /* the activation */
    float *exact;                  /* the last op's outputs again, with no rounding or padding */
    uint8_t *argmax;               /* of the pooling */
    void *gradient;    /* of the values before the activation, and in a convolution, the pooling */
    float *scratch;    /* see product_scratch() and batchnorm_scratch() */
    float *statistics; /* batch normalisation's means and then variances, with no padding */
};

/* A block of rows, as struct block but all of one type, end to end. */
struct device_block {
    const void *rows;
    const struct example *examples;
    const float *targets;
    uint32_t type, count;
};

struct batch {
    void *inputs;
    struct target *targets;
};

/* Whether the kernels that this device runs were compiled for sm_90 or later. */
bool runs_hopper_code(void);

/*
 * A series of steps begins by fetching them, and ends by delivering their scores, both from and
 * to mapped host memory at a cursor that moves on. So one graph follows another with no host
 * between them. The cursor is two words, which begin as zeros.
 */
void fetch_steps(const struct queue *queue, struct step *steps, const struct step *all,
                 uint32_t count, uint32_t *cursor);
void deliver_scores(const struct queue *queue, const struct score *row_scores, struct score *all,
                    uint32_t count, const uint32_t *cursor);

void gather_batch(const struct queue *queue, enum order order,
                  const struct input_transform *transform, const struct objective *objective,
                  const struct device_block *blocks, struct layout layout, struct batch batch);
/* Scores each row. Gives `last` its gradient, or with `log_posteriors` rewrites its `exact`. */
void compute_loss(const struct queue *queue, const struct objective *objective,
                  const struct target *targets, const struct op *last, struct score *row_scores,
                  bool log_posteriors);

/* The floats of scratch that a dense or convolutional op's three products need. */
size_t gemm_scratch(const struct queue *queue, const struct op *op);
void gemm_forward(const struct queue *queue, enum order order, const struct parameters *parameters,
                  const struct op *op);
void gemm_backward(const struct queue *queue, enum order order, const struct parameters *parameters,
                   const struct op *op, const struct op *below);
/* The weights' gradient, with the optimiser's update as its epilogue. */
void gemm_update_weights(const struct queue *queue, enum order order,
                         const struct parameters *parameters, const struct op *op);
/*
 * The rest of the first two, for a dense op whose bare product a library has left in its
 * scratch: in floats going forward, and in the queue's type going back.
 */
void finish_forward(const struct queue *queue, const struct parameters *parameters,
                    const struct op *op);
void finish_backward(const struct queue *queue, const struct op *op, const struct op *below);

/*
 * The last `count` ops, which are dense, as one kernel: their product_forward(), judge_batch(),
 * and their product_backward() down to `below`. They have yet to learn.
 */
bool head_fits(const struct queue *queue, const struct op *ops, uint32_t count);
void train_head(const struct queue *queue, enum order order, const struct parameters *parameters,
                const struct objective *objective, const struct target *targets,
                const struct op *below, const struct op *ops, uint32_t count,
                struct score *row_scores);

void pooling_forward(const struct queue *queue, const struct op *op);
void pooling_backward(const struct queue *queue, const struct op *op, const struct op *below);

size_t batchnorm_scratch(const struct op *op);
void batchnorm_forward(const struct queue *queue, const struct parameters *parameters,
                       const struct op *op, bool training);
/* It learns too. `below` is NULL where no gradient is wanted. */
void batchnorm_backward(const struct queue *queue, const struct parameters *parameters,
                        const struct op *op, const struct op *below);

/* `squares` has room for MOST_NORM_BLOCKS. */
void update_stored(const struct queue *queue, const struct parameters *parameters, float limit,
                   double *squares);

#ifdef __cplusplus
}
#endif

#endif
