#include "model/parts.h"

/* A part of layer `number`, from 1, or of the whole model where that is 0. */
static void add_part(struct parts *parts, size_t number, const char *name, enum dtype type,
                     struct shape shape, void *values)
{
    if (!values || shape.axis[0] == 0)
        return;
    struct part *part = &parts->part[parts->count++];
    *part = (struct part){.type = type, .shape = shape, .values = values};
    if (number)
        snprintf(part->name, sizeof part->name, "%u.%s", (unsigned)number, name);
    else
        snprintf(part->name, sizeof part->name, "%s", name);
}

static struct shape vector(size_t length)
{
    return (struct shape){1, {length}};
}

static void add_layer(struct parts *parts, const struct model *model, size_t number)
{
    const struct layer *layer = &model->layers[number - 1];
    struct shape shape = layer_weight_shape(layer), channels = vector(shape.axis[0]);
    add_part(parts, number, "weight", DTYPE_F32, shape, model->weights + layer->weight);
    add_part(parts, number, "bias", DTYPE_F32, channels, model->weights + layer->bias);
    if (layer->kind == LAYER_BATCHNORM) {
        float *statistics = model->weights + layer->statistics;
        add_part(parts, number, "mean", DTYPE_F32, channels, statistics);
        add_part(parts, number, "variance", DTYPE_F32, channels, statistics + shape.axis[0]);
    } else if (layer->kind == LAYER_NORM) {
        add_part(parts, number, "mean", DTYPE_F64, vector(model->inputs.count), model->inputs.mean);
        add_part(parts, number, "scale", DTYPE_F64, vector(model->inputs.count),
                 model->inputs.scale);
    }
}

void parts_add_outer_momentum(struct parts *parts, const struct model *model)
{
    add_part(parts, 0, "outer_momentum", DTYPE_F32, vector(model->trained_count),
             model->outer_momentum);
}

struct parts *parts_of(const struct model *model)
{
    struct parts *parts = allocate(1, sizeof *parts);
    if (!parts)
        return NULL;
    const struct scaling *targets = &model->targets;
    add_part(parts, 0, "class_rows", DTYPE_F64, vector(model->classes.count), model->class_rows);
    add_part(parts, 0, "target.mean", DTYPE_F64, vector(targets->count), targets->mean);
    add_part(parts, 0, "target.scale", DTYPE_F64, vector(targets->count), targets->scale);
    for (size_t number = 1; number <= model->layer_count; number++)
        add_layer(parts, model, number);
    add_part(parts, 0, "optimizer", DTYPE_F32, vector(model_moment_count(model)), model->moments);
    parts_add_outer_momentum(parts, model);
    return parts;
}
