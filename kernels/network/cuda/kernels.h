/*
 * The CUDA kernels, as C sees them. Each function only enqueues; a failure shows in the runtime's
 * last error. Every pointer is to device memory that the caller owns.
 *
 * Values are bf16 or float throughout. Channels are padded with zeros to some multiple of eight, a
 * vec8, so that every access is 16 bytes wide and every product suits the tensor cores. All
 * kernels cover a whole batch: the rows that a short one lacks are zeros with no gradient.
 */
#ifndef NETWORK_CUDA_KERNELS_H
#define NETWORK_CUDA_KERNELS_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "kernels/network/activation.h"
#include "kernels/network/embedding.h"
#include "kernels/network/input-transform.h"
#include "kernels/network/objective.h"
#include "kernels/network/sequences.h"
#include "kernels/network/window.h"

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

/* One of a step's items, among the packed rows of one rate. One more marks the end. */
struct placed_item {
    uint32_t start, answers_before;
    struct item item;
};

struct timeline {
    const struct step *of_items; /* the step that counts items, where the queue's counts rows */
    const struct placed_item *items;
};

struct queue {
    cudaStream_t stream;
    const struct step *step;
    uint32_t rows; /* of a whole batch */
    bool bf16;
    bool hopper;  /* or later: see runs_hopper_code() */
    bool wgmma;   /* Hopper itself */
    bool spreads; /* its kernels may take turns to: see spread.cuh */
    uint32_t multiprocessors;
    uint32_t most_items; /* these two only where the model takes items */
    struct timeline timeline;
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

/* Among `count` floats in split planes: every vec8's first half, and then every second half. */
SHARED uint32_t split_planes_index(uint32_t place, uint32_t count)
{
    return place / VEC8 * (VEC8 / 2) + place % (VEC8 / 2) + place % VEC8 / (VEC8 / 2) * (count / 2);
}

/* All that is trained, in arrays with one indexing: padded matrices, and then padded vectors. */
struct device_parameters {
    void *weights;          /* what the products read */
    int16_t *remainders;    /* with bf16: see master-weights.h */
    float *means, *squares; /* the optimiser's, in split planes */
    float *gradients;       /* likewise */
    uint32_t matrix_count, count;
    bool adamw;            /* SGD has no squares */
    bool stores_gradients; /* and then only a stored update changes a weight */
};

/* The three products of a dense or convolutional op. */
enum gemm_form { FORM_FORWARD, FORM_INPUT_GRADIENT, FORM_WEIGHT_GRADIENT, FORMS };

/* The two smallest have one shape for a dense op, and another for a convolution. */
enum tile_kind { TILE_SMALLEST, TILE_SMALL, TILE_SQUARE, TILE_LONG, TILE_LARGE, TILE_KINDS };

/* The last two are Hopper's pipelines, for convolutions: see conv-swept.cuh and conv-direct.cuh. */
enum gemm_method { METHOD_TILED, METHOD_SWEPT, METHOD_DIRECT };

struct tile_choice {
    enum gemm_method method;
    enum tile_kind tile;
    uint32_t splits;        /* of each sum, among blocks */
    uint32_t rows, columns; /* of a pipeline's tile, which has no kind */
    uint32_t lanes; /* a pipeline's blocks that share the pixels, and stay until those are done */
};

/* Each block's sums for batch normalisation, where a pipelined convolution gathers them. */
struct channel_sums {
    uint32_t blocks;     /* 0 where none does */
    void *of_blocks;     /* [channel][block] */
    const void *factors; /* that a gradient is multiplied by */
};

/* What a stage's kernels need to know. */
struct op {
    struct layout input, unpooled, output;
    struct window window;
    bool convolves, pools, averages; /* a convolution pools 2 by 2; a pooling may average */
    bool downsamples;                /* batch normalisation may take each window's largest */
    bool is_last;
    bool bias_cancels; /* in the batch normalisation above */
    bool learns;       /* else batch normalisation is a fixed map, even in training */
    struct activation activation;
    struct tile_choice tiles[FORMS];
    bool spreads[FORMS];   /* it is this product's turn to, if the queue does */
    uint32_t weight, bias; /* places in the parameters */
    uint32_t most_bins;    /* of an embedding's fields */
    const void *inputs, *addend;
    void *outputs, *preactivation;
    float *exact;    /* the last op's outputs again, with no rounding or padding */
    uint8_t *argmax; /* of a pooling's windows */
    void *gradient;  /* of the preactivation, before a convolution's pooling */
    float *scratch;
    float *weight_partials; /* of a pipelined weight gradient */
    void *picked;           /* the inputs that downsampling took */
    struct channel_sums output_sums, input_sums, gradient_sums;
    float *statistics; /* batch normalisation's means and then variances, with no padding */
    const struct field_rows *fields; /* of an embedding, whose inputs are cells, in floats */
};

/* Where a kernel sends the gradient of an op's outputs. */
struct gradient_sink {
    const struct op *op;   /* on the host */
    const void *partial;   /* other readers' shares, which it adds; or NULL */
    void *output_gradient; /* receives that sum as it is; or NULL */
    bool completes;        /* the sum goes back through the op's activation and pooling */
    void *result;
};

/* A block of rows, as struct block but all of one type, end to end. */
struct device_block {
    const void *rows;
    const struct example *examples;
    const float *targets;
    uint32_t type, count;
    const struct item *items;
    uint32_t item_count;
};

struct batch {
    void *inputs;
    struct target *targets;
};

/* Whether the kernels that this device runs were compiled for sm_90 or later. */
bool runs_hopper_code(void);
bool runs_wgmma(void);

/*
 * A graph of steps begins by fetching them, and ends by delivering their scores, both from and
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
/*
 * Scores each row. Gives the last op its gradient, or with `log_posteriors` rewrites its `exact`.
 */
void compute_loss(const struct queue *queue, const struct objective *objective,
                  const struct target *targets, const struct gradient_sink *last,
                  struct score *row_scores, bool log_posteriors);

/* By the shapes and the number of multiprocessors, never by timing, so that a run repeats. */
void gemm_choose_tiles(const struct queue *queue, struct op *op);
/*
 * For a pipeline's tile: swept, 128 or 256 rows by 64 or 128 columns; or direct, 256 by 32 or 64. A
 * weight gradient has its own. The method comes back as METHOD_TILED where the op does not suit.
 */
struct tile_choice gemm_pipelined_tiles(const struct queue *queue, const struct op *op,
                                        enum gemm_form form, struct tile_choice tile);
/* In floats, as are the others. */
size_t gemm_scratch(const struct queue *queue, const struct op *op);
size_t gemm_weight_partials(const struct queue *queue, const struct op *op);
void gemm_forward(const struct queue *queue, enum order order,
                  const struct device_parameters *parameters, const struct op *op);
void gemm_backward(const struct queue *queue, enum order order,
                   const struct device_parameters *parameters, const struct op *op,
                   const struct gradient_sink *sink);
/* The weights' gradient, with the optimiser's update as its epilogue. */
void gemm_update_weights(const struct queue *queue, enum order order,
                         const struct device_parameters *parameters, const struct op *op);

/* Writes the op's inputs: a pixel for each window of the images, whose pitch is a whole one's. */
void take_patches(const struct queue *queue, const void *images, struct layout image,
                  struct window window, const struct op *op);

void embed_forward(const struct queue *queue, const struct device_parameters *parameters,
                   const struct op *op);
void embed_update(const struct queue *queue, const struct device_parameters *parameters,
                  const struct op *op);

void identity_forward(const struct queue *queue, const struct op *op);
/*
 * The rest of gemm_forward(), once a library has left the bare product in the scratch, as floats.
 */
void finish_forward(const struct queue *queue, const struct device_parameters *parameters,
                    const struct op *op);
void pass_gradient(const struct queue *queue, const void *gradient,
                   const struct gradient_sink *sink);

/* The last ops, which are dense. They add nothing, and their sinks only complete a gradient. */
struct head {
    uint32_t count;
    struct op ops[MOST_HEAD_OPS];
    struct gradient_sink sinks[MOST_HEAD_OPS + 1]; /* of each op, and then of the loss */
};

bool head_fits(const struct queue *queue, const struct op *ops, uint32_t count);
/* One kernel for their gemm_forward(), compute_loss() and gemm_backward(). */
void train_head(const struct queue *queue, enum order order,
                const struct device_parameters *parameters, const struct objective *objective,
                const struct target *targets, const struct head *head, struct score *row_scores);

/* For a head of one op with wider inputs: all that follows its gemm_forward(). */
bool sliced_head_fits(const struct queue *queue, const struct op *op);
void train_sliced_head(const struct queue *queue, const struct device_parameters *parameters,
                       const struct objective *objective, const struct target *targets,
                       const struct head *head, struct score *row_scores);

void pooling_forward(const struct queue *queue, const struct op *op);
void pooling_backward(const struct queue *queue, const struct op *op,
                      const struct gradient_sink *sink);

size_t global_pooling_scratch(const struct queue *queue, const struct op *op);
void global_pooling_forward(const struct queue *queue, const struct op *op);
void global_pooling_backward(const struct queue *queue, const struct op *op,
                             const struct gradient_sink *sink);

size_t batchnorm_scratch(const struct op *op);
void batchnorm_forward(const struct queue *queue, const struct device_parameters *parameters,
                       const struct op *op, bool training);
/* It updates too. `sink` is NULL where no gradient is wanted. */
void batchnorm_backward(const struct queue *queue, const struct device_parameters *parameters,
                        const struct op *op, const struct gradient_sink *sink);

/* A parameter that is not frozen, with its padding. */
struct device_rule {
    uint32_t offset, count;
    struct update_rule rule;
};

struct stored_update {
    const struct device_rule *rules;
    uint32_t count, longest; /* of the rules, and the most values that one has */
    float clip;              /* or 0 */
    double *squares;         /* room for MOST_NORM_BLOCKS, and twice that for each rule */
    void *directions[2];     /* for Muon, or NULL: each is laid out as the matrices are */
};

/* Muon's matrices are only given their directions, in the first array, with a norm of one. */
void apply_stored(const struct queue *queue, const struct device_parameters *parameters,
                  const struct stored_update *job);
/* Moves those matrices, once each Newton-Schulz step has taken its direction to the other array. */
void apply_orthogonal(const struct queue *queue, const struct device_parameters *parameters,
                      const struct stored_update *job);

#ifdef __cplusplus
}
#endif

#endif
