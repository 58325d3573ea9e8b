/*
 * A parameter: a named tensor among a model's weights. The one table of them serves first values,
 * saving, merging, the optimisers and both back ends. A parameter owns nothing.
 */
#ifndef MODEL_PARAMETER_H
#define MODEL_PARAMETER_H

#include "tensor/values.h"

enum parameter_role {
    PARAMETER_MATRIX,    /* outputs by inputs; begins at random, and decays */
    PARAMETER_EMBEDDING, /* a table, of which a step updates and decays only what it has used */
    PARAMETER_SCALE,     /* begins at one */
    PARAMETER_BIAS,      /* begins at zero */
    PARAMETER_MEAN,      /* a running statistic, which is not trained */
    PARAMETER_VARIANCE,  /* likewise; it follows its mean, in the table and in the weights */
};

struct parameter {
    const char *name;
    enum parameter_role role;
    bool frozen; /* it keeps its first values */
    struct shape shape;
    size_t layer;         /* its place, from 1 */
    size_t offset, count; /* in a member's weights */
};

/* The places of the usual parameters among a layer's own. */
enum { WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VARIANCE, MOST_LAYER_PARAMETERS };
enum { STATE_WEIGHT = BIAS + 1, STATE_BIAS };

/* The weights lie section by section, and within each in the table's order. nnt(5) promises it. */
enum section { SECTION_MATRICES, SECTION_VECTORS, SECTION_STATISTICS, SECTIONS };

static inline enum section section_of(const struct parameter *parameter)
{
    return parameter->role < PARAMETER_SCALE  ? SECTION_MATRICES
           : parameter->role < PARAMETER_MEAN ? SECTION_VECTORS
                                              : SECTION_STATISTICS;
}

static inline bool is_trained(const struct parameter *parameter)
{
    return section_of(parameter) != SECTION_STATISTICS;
}

#endif
