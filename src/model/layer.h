/*
 * The kinds of layer: how each is written, the shape that it gives, and the weights that it has.
 * A layer owns nothing.
 */
#ifndef MODEL_LAYER_H
#define MODEL_LAYER_H

#include "model/parameter.h"

enum { MOST_CONTEXT = 1000, MOST_KERNEL = 31, MOST_WINDOW = 16 };

enum layer_kind {
    LAYER_GRAY,
    LAYER_NORM,
    LAYER_SPLICE, /* the last of the input layers */
    LAYER_DENSE,
    LAYER_CONV,
    LAYER_MAXPOOL,
    LAYER_BATCHNORM,
    LAYER_DROPOUT,
    LAYER_RELU,
    LAYER_GELU,
    LAYER_SIGMOID,
    LAYER_TANH,
    LAYER_SOFTMAX,
    LAYER_KINDS
};

struct layer {
    enum layer_kind kind;
    size_t size;   /* the N of splice, dense, conv and maxpool; 0 in a bare dense */
    size_t kernel; /* conv's K */
    double chance; /* dropout's P */
    struct shape input, output;
    const struct parameter *parameters; /* its own, in the model's table */
    size_t parameter_count;
};

/* Any row seen as an image: a vector is one pixel, and a matrix has one channel. */
struct extent {
    size_t height, width, channels;
};

struct extent extent_of(const struct shape *shape);

static inline bool layer_is_input(const struct layer *layer)
{
    return layer->kind <= LAYER_SPLICE;
}

static inline bool layer_has_matrix(const struct layer *layer)
{
    return layer->kind == LAYER_DENSE || layer->kind == LAYER_CONV;
}

/* From and to a word such as "conv:32:3". */
int layer_parse(struct layer *layer, const char *word);
struct short_text layer_text(const struct layer *layer);

/* Sets both shapes, or says why the layer cannot take this input. */
int layer_connect(struct layer *layer, const struct shape *input);
/* Gives the name, role and shape of each of its parameters, and returns how many there are. */
size_t layer_declare(const struct layer *layer, struct parameter *parameters);

#endif
