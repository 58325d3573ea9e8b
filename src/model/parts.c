#include "model/parts.h"

enum { MOST_OTHER_PARTS = 7 }; /* than parameters */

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

static void add_layers(struct parts *parts, const struct model *model)
{
    const struct layer *norm = model_find(model, &norm_layer);
    if (norm) {
        size_t number = (size_t)(norm - model->layers) + 1;
        struct shape shape = vector_of(model->inputs.count);
        add_part(parts, number, "mean", DTYPE_F64, shape, model->inputs.mean);
        add_part(parts, number, "scale", DTYPE_F64, shape, model->inputs.scale);
    }
    for (size_t i = 0; i < model->parameter_count; i++) {
        const struct parameter *parameter = &model->parameters[i];
        add_part(parts, parameter->layer, parameter->name, DTYPE_F32, parameter->shape,
                 model->weights + parameter->offset);
    }
}

void parts_add_outer_momentum(struct parts *parts, const struct model *model)
{
    add_part(parts, 0, "outer_momentum", DTYPE_F32, vector_of(model->trained_count),
             model->outer_momentum);
}

struct parts *parts_of(const struct model *model)
{
    size_t most = model->parameter_count + MOST_OTHER_PARTS;
    struct parts *parts = allocate(1, sizeof *parts + most * sizeof *parts->part);
    if (!parts)
        return NULL;
    const struct scaling *targets = &model->targets;
    add_part(parts, 0, "class_rows", DTYPE_F64, vector_of(model->classes.count), model->class_rows);
    add_part(parts, 0, "target.mean", DTYPE_F64, vector_of(targets->count), targets->mean);
    add_part(parts, 0, "target.scale", DTYPE_F64, vector_of(targets->count), targets->scale);
    add_layers(parts, model);
    add_part(parts, 0, "optimizer", DTYPE_F32, vector_of(model_moment_count(model)),
             model->moments);
    parts_add_outer_momentum(parts, model);
    return parts;
}
