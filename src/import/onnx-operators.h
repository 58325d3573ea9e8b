/*
 * What each of ONNX's operators becomes. Nothing is computed: a tensor is known by the operation
 * that makes it, and by how its values lie. The caller owns everything.
 */
#ifndef IMPORT_ONNX_OPERATORS_H
#define IMPORT_ONNX_OPERATORS_H

#include "import/builder.h"
#include "import/onnx-messages.h"

enum term_kind {
    TERM_ABSENT,
    TERM_CONSTANT,
    TERM_SIZES, /* worked out from a shape, as for a batch of any size; `constant` has its length */
    TERM_ROWS,
};

/* GELU is spelt out as x * (1 + erf(x / sqrt(2))) / 2, in any order. This is how far a term has
 * got. */
enum gelu_part { PART_X, PART_ERF, PART_ERF_PLUS_ONE, PART_PRODUCT };

struct term {
    enum term_kind kind;
    struct foreign constant;

    struct operation *maker;
    size_t rank;         /* with the batch's axis */
    bool channels_first; /* of an image, also once it is flat */
    bool shared;  /* something else reads these values too, so their maker cannot be changed */
    bool doubles; /* nn-export casts targets so, to scale them */
    bool softmax, scaled; /* either must come last */
    enum gelu_part part;
    double factor; /* that it has been multiplied by */
};

struct translation {
    struct builder *builder;
    struct arena *arena;
    const struct graph_node *node;
    struct term inputs[MOST_INPUTS];
    struct term result; /* it begins as the first input */
};

int translate_node(struct translation *translation);
/* Fails unless these are rows, just as their maker gives them or as a softmax leaves them. */
int term_expect_whole(const struct term *term);

/* onnx-arithmetic.c: Add, Sub, Mul, Div, and Erf. */
int translate_arithmetic(struct translation *translation);
int translate_erf(struct translation *translation);

#endif
