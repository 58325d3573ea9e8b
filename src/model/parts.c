#include "model/parts.h"

enum { MOST_OTHER_PARTS = 7 + ENCODER_ARRAYS }; /* than parameters */

const char *const encoder_records[ENCODER_ARRAYS] = {"encoder.fields", "encoder.knots",
                                                     "encoder.values"};

/* A part of layer `number`, from 1, or of the whole model where that is 0. */
static void add_part(struct parts *parts, size_t number, const char *name, enum dtype type,
                     struct shape shape, void *values)
{
    if (!values || shape.axis[0] == 0)
        return;
    struct part *part = &parts->part[parts->count++];
    *part = (struct part){.type = type, .shape = shape, .values = values};
    if (number)
        snprintf(part->name, sizeof part->name, "%u.%.20s", (unsigned)number, name);
    else
        snprintf(part->name, sizeof part->name, "%.31s", name);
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
    for (size_t number = 0; number < model->members; number++) {
        for (size_t i = 0; i < model->parameter_count; i++) {
            const struct parameter *parameter = &model->parameters[i];
            struct short_text name;
            snprintf(name.text, sizeof name.text, number ? "%s.%zu" : "%s", parameter->name,
                     number + 1);
            add_part(parts, parameter->layer, name.text, DTYPE_F32, parameter->shape,
                     model_member(model, number).weights + parameter->offset);
        }
    }
}

void parts_add_outer_momentum(struct parts *parts, const struct model *model)
{
    add_part(parts, 0, "outer_momentum", DTYPE_F32,
             vector_of(model->members * model->trained_count), model->outer_momentum);
}

struct parts *parts_of(const struct model *model)
{
    size_t most = model->members * model->parameter_count + MOST_OTHER_PARTS;
    struct parts *parts = allocate(1, sizeof *parts + most * sizeof *parts->part);
    if (!parts)
        return NULL;
    const struct scaling *targets = &model->targets;
    const struct encoder *encoder = &model->encoder;
    struct shape fields = {2, {encoder->field_count, FIELD_FIGURES}};
    add_part(parts, 0, encoder_records[ENCODER_FIELDS], DTYPE_F64, fields, encoder->fields);
    add_part(parts, 0, encoder_records[ENCODER_KNOTS], DTYPE_F64, vector_of(encoder->knot_count),
             encoder->knots);
    add_part(parts, 0, encoder_records[ENCODER_VALUES], DTYPE_F64, vector_of(encoder->value_count),
             encoder->values);
    parts->preamble = parts->count;
    add_part(parts, 0, "class_rows", DTYPE_F64, vector_of(model->classes.count), model->class_rows);
    add_part(parts, 0, "target.mean", DTYPE_F64, vector_of(targets->count), targets->mean);
    add_part(parts, 0, "target.scale", DTYPE_F64, vector_of(targets->count), targets->scale);
    add_layers(parts, model);
    add_part(parts, 0, "optimizer", DTYPE_F32, vector_of(model_moment_count(model)),
             model->moments);
    parts_add_outer_momentum(parts, model);
    return parts;
}
