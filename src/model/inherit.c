#include "model/inherit.h"

#include <stdlib.h>
#include <string.h>

#include "model/graph.h"

/*
 * A new class's logit begins this far below the mean of the others', and so is never the largest.
 */
static const float NEW_CLASS_MARGIN = 4;

int inherit_layers(struct heir *heir, struct model *model, size_t dropped, const char *const *words,
                   size_t count)
{
    struct model start = *heir->old;
    if (dropped >= start.layer_count)
        return failure_as(STATUS_USAGE, "--drop %zu would leave none of the model's %zu layers",
                          dropped, start.layer_count);
    heir->kept = start.layer_count -= dropped;
    const char **texts = allocate(count + 1, sizeof *texts);
    char *kept = texts ? graph_text(&start) : NULL;
    int result = -1;
    if (kept) {
        texts[0] = kept;
        for (size_t i = 0; i < count; i++)
            texts[i + 1] = words[i];
        result = graph_parse(model, texts, count + 1);
    }
    free(kept);
    free(texts);
    heir->same_answers = true;
    for (size_t i = heir->kept; result == 0 && i < model->layer_count; i++)
        heir->same_answers &= !model->layers[i].type->declare;
    for (size_t i = heir->kept; i < heir->old->layer_count; i++)
        heir->same_answers &= !heir->old->layers[i].type->declare;
    return result;
}

/* The last layer that has a row of a matrix for each class; or else the count of layers. */
static size_t class_layer(const struct model *model)
{
    for (size_t i = model->parameter_count; i-- > 0;) {
        const struct parameter *parameter = &model->parameters[i];
        const struct layer *layer = &model->layers[parameter->layer - 1];
        if (parameter->role == PARAMETER_MATRIX)
            return layer->arguments[0] == (double)model->classes.count &&
                           layer->parameter_count == 2
                       ? parameter->layer - 1
                       : model->layer_count;
    }
    return model->layer_count;
}

static int join_classes(const struct model *old, struct model *model)
{
    size_t shared = 0;
    for (size_t i = 0; i < old->classes.count; i++) {
        shared += names_find(&model->classes, old->classes.name[i]) >= 0;
        if (names_add(&model->classes, old->classes.name[i]) < 0)
            return -1;
    }
    if (!shared)
        return failure(
            "shares no class with the model; --drop 2 dense softmax gives that a new last layer");
    if (old->schema.answers == ANSWERS_CLASSES)
        model->schema.answers = ANSWERS_CLASSES;
    if (model->classes.count == old->classes.count) { /* so that the columns keep their order */
        names_free(&model->classes);
        for (size_t i = 0; i < old->classes.count; i++)
            if (names_add(&model->classes, old->classes.name[i]) < 0)
                return -1;
        return 0;
    }
    if (model->schema.answers == ANSWERS_CLASSES)
        names_sort(&model->classes);
    size_t place = class_layer(old);
    if (place == old->layer_count)
        return failure(
            "has new classes, but no layer of the model has just a row for each; see --drop");
    model->layers[place].arguments[0] = (double)model->classes.count;
    return 0;
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* To one of the old fields, whose values end the buffer, adds those that are common in the new
 * data. */
static int add_categories(struct buffer *values, struct field *field, const struct encoder *fresh)
{
    size_t known = (size_t)field->value_count, first = values->size - known * sizeof(double);
    const double *value = fresh->values;
    for (const struct field *other = fresh->fields; other < fresh->fields + fresh->field_count;
         other++)
        for (size_t i = 0; i < (size_t)other->value_count; i++, value++)
            if (other->column == field->column && other->kind == FIELD_CATEGORY &&
                !(known && bsearch(value, values->bytes + first, known, sizeof *value, rising)) &&
                buffer_append(values, value, sizeof *value) < 0)
                return -1;
    size_t count = (values->size - first) / sizeof(double);
    if (count > known)
        qsort(values->bytes + first, count, sizeof(double), rising);
    field->value_count = (double)count;
    return 0;
}

static int grow_encoder(const struct encoder *old, struct model *model)
{
    struct buffer arrays[ENCODER_ARRAYS] = {0};
    const double *values = old->values;
    int result =
        buffer_append(&arrays[ENCODER_KNOTS], old->knots, old->knot_count * sizeof *old->knots);
    for (size_t i = 0; result == 0 && i < old->field_count; i++) {
        struct field field = old->fields[i];
        size_t count = (size_t)field.value_count;
        if (buffer_append(&arrays[ENCODER_VALUES], values, count * sizeof *values) < 0 ||
            add_categories(&arrays[ENCODER_VALUES], &field, &model->encoder) < 0 ||
            buffer_append(&arrays[ENCODER_FIELDS], &field, sizeof field) < 0)
            result = -1;
        values += count;
    }
    encoder_adopt(&model->encoder, arrays, &model->arena);
    return model->arena.failed ? -1 : result;
}

static bool keeps(const struct heir *heir, const struct layer_type *type)
{
    const struct layer *layer = model_find(heir->old, type);
    return layer && (size_t)(layer - heir->old->layers) < heir->kept;
}

int inherit_names(const struct heir *heir, struct model *model)
{
    const struct model *old = heir->old;
    if (model_accepts(old, &model->schema, false) < 0)
        return -1;
    if (heir->same_answers && model_accepts(old, &model->schema, true) < 0)
        return failure("%s; --drop gives the model a new last layer", error_message());
    for (size_t i = 0; i < old->categories.count; i++)
        if (names_add(&model->categories, old->categories.name[i]) < 0)
            return -1;
    if (heir->same_answers && old->classes.count && join_classes(old, model) < 0)
        return -1;
    return keeps(heir, &embed_layer) ? grow_encoder(&old->encoder, model) : 0;
}

/* A new category begins with the row that it shared while it was unknown. */
static void copy_embedding(float *to, const struct encoder *new, const float *from,
                           const struct encoder *old, size_t width)
{
    const double *new_values = new->values, *old_values = old->values;
    for (size_t i = 0; i < old->field_count; i++) {
        size_t fixed =
            bin_row(old->rows[i], old->rows[i].bins) + ROW_FIRST_OWN - old->rows[i].slope;
        const float *shared = from + (fixed - ROW_FIRST_OWN + ROW_SHARED) * width;
        const double *end = old_values + (size_t)old->fields[i].value_count;
        to = mempcpy(to, from, fixed * width * sizeof *to);
        from += fixed * width;
        for (size_t left = (size_t) new->fields[i].value_count; left > 0; left--) {
            bool known = old_values < end && *old_values == *new_values;
            to = mempcpy(to, known ? from : shared, width * sizeof *to);
            from += known ? width : 0;
            old_values += known;
            new_values++;
        }
    }
}

static void copy_class_rows(float *to, const struct names *new, const float *from,
                            const struct names *old, size_t width, float margin)
{
    for (size_t row = 0; row < new->count; row++, to += width) {
        int32_t place = names_find(old, new->name[row]);
        for (size_t i = 0; i < width; i++) {
            double sum = 0;
            for (size_t other = 0; place < 0 && other < old->count; other++)
                sum += from[other * width + i];
            to[i] = place < 0 ? (float)(sum / (double)old->count) - margin
                              : from[(size_t)place * width + i];
        }
    }
}

static void copy_member(const struct heir *heir, const struct model *old, const struct model *model)
{
    for (size_t i = 0; i < old->parameter_count && old->parameters[i].layer <= heir->kept; i++) {
        const struct parameter *was = &old->parameters[i], *is = &model->parameters[i];
        float *to = model->weights + is->offset;
        const float *from = old->weights + was->offset;
        size_t width = was->count / was->shape.axis[0];
        bool last_bias = was->role == PARAMETER_BIAS &&
                         was->layer == old->parameters[old->parameter_count - 1].layer;
        if (was->count == is->count)
            memcpy(to, from, was->count * sizeof *to);
        else if (was->role == PARAMETER_EMBEDDING)
            copy_embedding(to, &model->encoder, from, &old->encoder, width);
        else
            copy_class_rows(to, &model->classes, from, &old->classes, width,
                            !last_bias                     ? 0
                            : model_ends_in_softmax(model) ? NEW_CLASS_MARGIN
                                                           : 1.0f / (float)old->classes.count);
    }
}

static void copy_scaling(struct scaling *to, const struct scaling *from)
{
    for (size_t i = 0; i < smaller(to->count, from->count); i++) {
        to->mean[i] = from->mean[i];
        to->scale[i] = from->scale[i];
    }
}

void inherit_weights(const struct heir *heir, struct model *model)
{
    const struct model *old = heir->old;
    for (size_t number = 0; number < old->members; number++) {
        struct model was = model_member(old, number), is = model_member(model, number);
        copy_member(heir, &was, &is);
    }
    if (keeps(heir, &norm_layer))
        copy_scaling(&model->inputs, &old->inputs);
    model->lineage.steps = old->lineage.steps;
    if (!heir->same_answers)
        return;
    copy_scaling(&model->targets, &old->targets);
    for (size_t i = 0; i < old->classes.count; i++) {
        double *rows = &model->class_rows[names_find(&model->classes, old->classes.name[i])];
        *rows = *rows > 0 ? *rows : old->class_rows[i];
    }
}
