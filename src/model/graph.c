#include "model/graph.h"

#include <stdlib.h>
#include <string.h>

static const struct bounds UNBOUNDED = {-INFINITY, INFINITY};

static int parse_text(struct model *model, const char *text)
{
    char *copy = duplicate(text), *rest = copy;
    int result = copy ? 0 : -1;
    for (char *word; result == 0 && (word = strsep(&rest, " \t\n"));) {
        if (*word && model->layer_count == MOST_LAYERS)
            result = failure_as(STATUS_USAGE, "more than %d layers", MOST_LAYERS);
        else if (*word)
            result = layer_parse(&model->layers[model->layer_count++], word);
    }
    free(copy);
    return result;
}

int graph_parse(struct model *model, const char *const *texts, size_t count)
{
    model->layers = arena_allocate(&model->arena, MOST_LAYERS, sizeof *model->layers);
    int result = model->layers ? 0 : -1;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = parse_text(model, texts[i]);
    return result;
}

char *graph_text(const struct model *model)
{
    char *text = allocate(model->layer_count + 1, sizeof(struct short_text)), *end = text;
    for (size_t i = 0; text && i < model->layer_count; i++)
        end += sprintf(end, "%s%s", i ? " " : "", layer_text(&model->layers[i]).text);
    return text;
}

static int check_input_layer(const struct model *model, const struct layer *layer)
{
    if (model_find(model, layer->type) != layer)
        return failure("may appear only once");
    if (layer != model->layers && !layer[-1].type->is_input)
        return failure("is an input layer, and must come before %s", layer_text(layer - 1).text);
    return 0;
}

static int connect_layer(struct model *model, struct layer *layer, struct value *input)
{
    layer->input = input;
    layer->output = &model->values[model->value_count++];
    *layer->output = (struct value){input->shape, UNBOUNDED, .producer = layer};
    input->readers++;
    if ((layer->type->is_input && check_input_layer(model, layer) < 0) ||
        (layer->type->connect && layer->type->connect(layer, model) < 0))
        return -1;
    if (shape_size(&layer->output->shape) > MOST_ROW_VALUES)
        return failure("makes %s of its input %s, past the limit of %d values a row",
                       shape_text(&layer->output->shape).text, shape_text(&input->shape).text,
                       MOST_ROW_VALUES);
    return 0;
}

int graph_connect(struct model *model)
{
    size_t outputs = model_output_count(model);
    if (outputs == 0)
        return failure("the data has no labels or targets to learn");
    model->values = arena_allocate(&model->arena, model->layer_count + 1, sizeof *model->values);
    if (!model->values)
        return -1;
    struct value *value = &model->values[model->value_count++];
    *value = (struct value){model->schema.shape, .bounds = UNBOUNDED};
    for (size_t i = 0; i < model->layer_count; i++) {
        struct layer *layer = &model->layers[i];
        if (connect_layer(model, layer, value) < 0)
            return failure_in("layer %zu, %s", i + 1, layer_text(layer).text);
        value = layer->output;
    }
    if (shape_size(&value->shape) != outputs)
        return failure("the last layer gives %s values, but the data has %zu %s; a bare 'dense' is "
                       "as wide as that",
                       shape_text(&value->shape).text, outputs,
                       schema_has_labels(&model->schema) ? "classes" : "targets");
    return 0;
}
