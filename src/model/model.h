/*
 * A model: a graph of layers, its weights, the data that it is for, and where it came from.
 *
 * A model owns everything that it points to. One that is all zeros, or failed to be made, may be
 * freed.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "model/encoder.h"
#include "model/layer.h"
#include "tensor/schema.h"

enum { MOST_LAYERS = 1024, MOST_MEMBERS = 64, MOST_WEIGHTS = 1 << 30 };

enum optimizer { OPTIMIZER_ADAMW, OPTIMIZER_SGD, OPTIMIZER_MUON };
/* In the order of the enum, for an option's table. */
#define OPTIMIZER_CHOICES "adamw|sgd|muon"

/* Part `number` of `count`, from 1. Both are 0 where the whole is not in parts. */
struct fraction {
    uint64_t number, count;
};

struct lineage {
    uint64_t origin; /* the hash of the first weights */
    uint64_t parent; /* the hash of the weights that this run or round began with */
    uint64_t data;   /* the fingerprint of what it has learnt from since then */
    uint64_t rows;   /* trained since then */
    uint64_t steps;  /* taken since the first weights */
    struct fraction round, shard;
};

/* A value x stands for (x - mean) / scale. */
struct scaling {
    size_t count;
    double *mean, *scale;
};

static inline void scaling_apply(const struct scaling *scaling, float *to, const double *from)
{
    for (size_t i = 0; i < scaling->count; i++)
        to[i] = (float)((from[i] - scaling->mean[i]) / scaling->scale[i]);
}

struct model {
    struct schema schema; /* of the data that it was made for */
    struct names classes; /* a column each */
    double *class_rows;
    struct scaling inputs, targets; /* of the norm layer, and of a regression */
    struct encoder encoder;         /* of an embed layer; else it has no fields */
    struct names categories;        /* all that its typed data had: see tensor/categories.h */
    const char *training;           /* options that the trainers take as defaults; or NULL */
    struct layer *layers;           /* each reads only what comes before it */
    struct value *values;           /* the data first, and the output last */
    struct parameter *parameters;
    size_t layer_count, value_count, parameter_count;

    /* All parameters in one array, so that merging and rolling back are vector operations. */
    float *weights;
    size_t members, weight_count; /* the first member's weights, then the second's, and so on */
    size_t matrix_count, trained_count; /* of one member */

    /* Only in mid-run; otherwise NULL. Each moment of each member has trained_count values. */
    float *moments;
    enum optimizer optimizer;
    uint64_t optimizer_steps;
    double first_loss;     /* of the run, by which later rounds know that it has diverged; or 0 */
    float *outer_momentum; /* nn-merge's: trained_count values a member */

    struct lineage lineage;
    struct arena arena;
};

/* Muon leaves all but the hidden matrices to AdamW, and so has its moments. */
static inline bool model_uses_adamw(const struct model *model)
{
    return model->optimizer != OPTIMIZER_SGD;
}

static inline size_t model_moment_count(const struct model *model)
{
    return (model_uses_adamw(model) ? 2 : 1) * model->members * model->trained_count;
}

/* After the word that makes it an ensemble, if it is one. */
static inline const struct layer *model_first_layer(const struct model *model)
{
    return model->layers + (model->layers->type == &members_layer);
}

static inline const struct value *model_output(const struct model *model)
{
    return &model->values[model->value_count - 1];
}

/* Given the schema, classes, encoder and layers: works out the shapes, and allocates the rest as
 * zeros. */
int model_lay_out(struct model *model);
/* Gives the model the state of an optimiser that has taken no step. */
int model_start_optimizer(struct model *model, enum optimizer optimizer);
/* Between two models of one layout: the weights, the lineage, and any moments that both have. */
void model_copy_state(struct model *to, const struct model *from);
/* One member as a model, which borrows all that it points to and must not be freed. */
struct model model_member(const struct model *model, size_t number);
void model_free(struct model *model);

/* The first layer of a type, or NULL. */
const struct layer *model_find(const struct model *model, const struct layer_type *type);
size_t model_output_count(const struct model *model);
/* The frames that are spliced to each side of a row. */
size_t model_context(const struct model *model);
bool model_takes_images(const struct model *model);
/* Whether a batch must be whole items. */
bool model_takes_items(const struct model *model);
/* Its own, or that of ctc. */
bool model_ends_in_softmax(const struct model *model);
uint64_t model_hash(const struct model *model);
/* Fails, naming the difference, unless the model is for such rows, and such answers if asked. */
int model_accepts(const struct model *model, const struct schema *schema, bool answers);

/* From and to "3/8". Parsing records no error. */
bool fraction_parse(const char *text, struct fraction *fraction);
struct short_text fraction_text(struct fraction fraction);

#endif
