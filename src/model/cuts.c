#include "model/cuts.h"

#include <string.h>

int layer_range_parse(const struct model *model, const char *text, struct layer_range *range)
{
    struct short_text copy;
    snprintf(copy.text, sizeof copy.text, "%s", text);
    if (strcmp(text, "body") == 0) {
        *range = (struct layer_range){1, model->layer_count};
        while (range->last > 0 && model->layers[--range->last].type != &dense_layer)
            continue;
        return range->last ? 0 : failure("the model has no body: no dense layer follows any other");
    }
    char *last = copy.text, *first = strsep(&last, "-");
    uint64_t from, to;
    if (!parse_whole(first, &from) || !parse_whole(last ? last : first, &to) || from < 1 ||
        from > to || to > model->layer_count)
        return failure_as(STATUS_USAGE,
                          "'%s' is neither body nor places from 1 to %zu; nn-info lists the layers",
                          text, model->layer_count);
    *range = (struct layer_range){from, to};
    return 0;
}

int model_freeze(struct model *model, struct layer_range range)
{
    bool learns = false;
    for (size_t i = 0; i < model->parameter_count; i++) {
        struct parameter *parameter = &model->parameters[i];
        parameter->frozen |= parameter->layer >= range.first && parameter->layer <= range.last;
        learns |= !parameter->frozen;
    }
    return learns ? 0 : failure_as(STATUS_USAGE, "leaves nothing to train");
}

/* An embedding forgets at random, and a model's members or an item's rows have no one output. */
size_t model_fixed_layers(const struct model *model, size_t most_values)
{
    if (model->members > 1 || model_takes_items(model) || model->encoder.field_count)
        return 0;
    size_t count = 0, depth = 0;
    bool has_weights = false;
    for (const struct layer *layer = model->layers; layer < model->layers + model->layer_count;
         layer++) {
        if (layer->type == &dropout_layer || (layer->parameter_count && !layer->parameters->frozen))
            break;
        depth = depth + (layer->type == &residual_layer) - (layer->type == &end_layer);
        has_weights |= layer->parameter_count > 0;
        if (has_weights && depth == 0 && shape_size(&layer->output->shape) <= most_values)
            count = (size_t)(layer - model->layers) + 1;
    }
    return count;
}

int model_up_to(const struct model *model, size_t layers, struct model *view)
{
    const struct layer *last = &model->layers[layers - 1];
    if (model->members > 1)
        return failure("each member of an ensemble has its own outputs there");
    if (last->type->is_input || last->output == last->input)
        return failure("layer %zu, %s, has no outputs of its own to give", layers,
                       layer_text(last).text);
    *view = *model;
    view->layer_count = layers;
    view->value_count = (size_t)(last->output - model->values) + 1;
    view->parameter_count = (size_t)(last->parameters - model->parameters) + last->parameter_count;
    view->classes = (struct names){0};
    view->targets = (struct scaling){0};
    view->schema.answers = ANSWERS_TARGETS;
    view->schema.target_count = shape_size(&last->output->shape);
    view->moments = NULL;
    return 0;
}
