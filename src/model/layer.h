/*
 * Layers, and the values between them. Each type of layer has a file in layers/ that fills in a
 * struct layer_type, and a line in the table of layer.c.
 *
 * A layer and a value own nothing: they point into their model.
 */
#ifndef MODEL_LAYER_H
#define MODEL_LAYER_H

#include <math.h>

#include "kernels/network/sequences.h"
#include "kernels/network/window.h"
#include "model/parameter.h"

struct bounds {
    double least, most;
};

/* What the data or a layer gives for each row. */
struct value {
    struct shape shape;
    struct bounds bounds;         /* that no weights take it past */
    const struct layer *producer; /* NULL for the data */
    size_t readers;
    size_t frames_a_row; /* of the data's: the product of the strides in time, or WHOLE_ITEM */
};

enum { WHOLE_ITEM = 0, MOST_FRAMES_A_ROW = 1024 };

/* Any row seen as an image: a vector is one pixel, and a matrix has one channel. */
struct extent {
    size_t height, width, channels;
};

struct extent extent_of(const struct shape *shape);

static inline size_t extent_size(struct extent extent)
{
    return extent.height * extent.width * extent.channels;
}

enum { MOST_ARGUMENTS = 4, MOST_STRIDE = 32, MOST_WHITENED = 256 };

struct layer {
    const struct layer_type *type;
    double arguments[MOST_ARGUMENTS];   /* in the order of the type's; NAN where one is not given */
    struct value *input, *output;       /* the same, in a word that only begins a path */
    struct value *addend;               /* which a sum adds to its input; else NULL */
    struct value *path;                 /* whichever of those two a residual's first path gives */
    struct window window;               /* of a convolution or a pooling */
    struct time_window time_window;     /* of a tdnn */
    const struct parameter *parameters; /* its own, in the model's table */
    size_t parameter_count;
};

/* Written ":N", or with a key ":key=N". Those with a key come last, and are optional. */
struct argument {
    const char *letter;
    size_t least, most;
    const char *key;
    bool optional;
    bool is_chance; /* a fraction below 1, in the place of a whole number */
    bool is_flag;   /* written as its key alone */
};

struct model;
struct onnx;

struct layer_type {
    const char *name;
    struct argument arguments[MOST_ARGUMENTS];
    const char *meaning; /* of the arguments, for an error: "N outputs" */
    bool is_input;       /* it runs as a batch is gathered, and so comes first */
    bool takes_items;    /* it reads an item's rows together, so batches must be whole items */
    double gain;         /* of its first matrices, beside He's rule; 0 is as 1 */

    /*
     * Says why the layer cannot take its input, or else amends its output, which begins with the
     * input's shape and no bounds. It also settles the arguments, so that one layer has one text.
     */
    int (*connect)(struct layer *layer, const struct model *model);
    /* Gives each parameter's name, role and shape, and returns their count. NULL for none. */
    size_t (*declare)(const struct layer *layer, const struct model *model,
                      struct parameter *parameters);
    /* Draws a member's first weights. NULL where their roles say all. */
    void (*initialise)(const struct layer *layer, const struct model *model, uint64_t key);
    /* NULL where inference leaves the input as it is. */
    void (*to_onnx)(const struct layer *layer, struct onnx *onnx);
};

extern const struct layer_type members_layer, gray_layer, norm_layer, splice_layer, embed_layer,
    whiten_layer, dense_layer, conv_layer, maxpool_layer, avgpool_layer, batchnorm_layer,
    dropout_layer, relu_layer, gelu_layer, sigmoid_layer, tanh_layer, softmax_layer, residual_layer,
    shortcut_layer, repeat_layer, end_layer, tdnn_layer, gru_layer, lstm_layer, timepool_layer,
    ctc_layer;

/* Ends with NULL. The input layers are in the order in which they run. */
extern const struct layer_type *const layer_types[];

/* From and to a word such as "conv:32:3". */
int layer_parse(struct layer *layer, const char *word);
struct short_text layer_text(const struct layer *layer);
/* Such as "dense[:N]". */
struct short_text layer_usage(const struct layer_type *type);

static inline bool layer_has(const struct layer *layer, size_t argument)
{
    return !isnan(layer->arguments[argument]);
}

static inline size_t layer_get(const struct layer *layer, size_t argument, size_t otherwise)
{
    return layer_has(layer, argument) ? (size_t)layer->arguments[argument] : otherwise;
}

/* Whether its window is the whole of its input. */
bool layer_is_global(const struct layer *layer);

struct recurrence {
    size_t units, gates, directions;
};

/* Of a gru or an lstm. */
struct recurrence recurrence_of(const struct layer *layer);

/* For connect(). */

/* As layer_get(), and an argument that only spells out `usual` is left out of the layer's text. */
size_t layer_settle(struct layer *layer, size_t argument, size_t usual);
/* Fails if the input is a vector. */
int layer_needs_image(const struct layer *layer);
/* Fails unless the input has a run of rows for each item. */
int layer_needs_time(const struct layer *layer, const struct model *model);
/* Shapes the output by the layer's window, with `pad_after` pixels below and to the right. */
int layer_slide_window(struct layer *layer, size_t pad_after, size_t channels);

#endif
