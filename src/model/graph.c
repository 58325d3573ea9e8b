/* Joins a list of layers into a graph, and works out the shape of each value. */
#include "model/graph.h"

static const struct bounds UNBOUNDED = {-INFINITY, INFINITY};

/* A residual block that has yet to end. */
struct fork {
    const struct layer *opener;
    struct value *path; /* the result of its first path, once the shortcut has begun */
};

struct walk {
    struct model *model;
    struct value *value; /* that the next layer reads */
    struct fork forks[MOST_NESTING];
    size_t depth;
};

static int check_input_layer(const struct model *model, const struct layer *layer)
{
    if (model_find(model, layer->type) != layer)
        return failure("may appear only once");
    if (layer != model->layers && !layer[-1].type->is_input)
        return failure("is an input layer, and must come before %s", layer_text(layer - 1).text);
    return 0;
}

static int make_value(struct model *model, struct layer *layer)
{
    const struct shape *input = &layer->input->shape;
    layer->output = &model->values[model->value_count++];
    *layer->output = (struct value){*input, UNBOUNDED, .producer = layer};
    layer->input->readers++;
    if ((layer->type->is_input && check_input_layer(model, layer) < 0) ||
        (layer->type->connect && layer->type->connect(layer, model) < 0))
        return -1;
    if (shape_size(&layer->output->shape) > MOST_ROW_VALUES)
        return failure("makes %s of its input %s, past the limit of %d values a row",
                       shape_text(&layer->output->shape).text, shape_text(input).text,
                       MOST_ROW_VALUES);
    return 0;
}

/* The sum's input is the later of the two paths' results, so that the planner can fuse it there. */
static int join(struct walk *walk, struct layer *end)
{
    struct fork fork = walk->forks[--walk->depth];
    struct value *path = fork.path ? fork.path : walk->value;
    struct value *shortcut = fork.path ? walk->value : fork.opener->input;
    struct extent one = extent_of(&path->shape), other = extent_of(&shortcut->shape);
    if (one.height != other.height || one.width != other.width || one.channels != other.channels)
        return failure("the residual at layer %td gives %s, but its %s is %s; %s",
                       fork.opener - walk->model->layers + 1, shape_text(&path->shape).text,
                       fork.path ? "shortcut" : "input", shape_text(&shortcut->shape).text,
                       fork.path ? "the two must have one shape" : "add a shortcut to match them");
    end->input = path > shortcut ? path : shortcut;
    end->addend = path > shortcut ? shortcut : path;
    end->addend->readers++;
    end->path = path;
    return 0;
}

static int connect_layer(struct walk *walk, struct layer *layer)
{
    layer->input = walk->value;
    if (layer->type == &residual_layer) {
        walk->forks[walk->depth++] = (struct fork){.opener = layer};
        layer->output = layer->input;
    } else if (layer->type == &shortcut_layer) {
        struct fork *fork = &walk->forks[walk->depth - 1];
        fork->path = walk->value;
        layer->output = layer->input = fork->opener->input;
    } else if ((layer->type == &end_layer && join(walk, layer) < 0) ||
               make_value(walk->model, layer) < 0) {
        return -1;
    }
    walk->value = layer->output;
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
    struct walk walk = {model, .value = &model->values[model->value_count++]};
    struct shape cells = {2, {model->encoder.field_count, CELL_VALUES}};
    bool embeds = model_find(model, &embed_layer) && model->encoder.field_count;
    if (!embeds && (model->schema.typed || model->encoder.field_count))
        return failure("typed data needs embed as its first layer");
    *walk.value = (struct value){embeds ? cells : model->schema.shape, .bounds = UNBOUNDED};
    for (size_t i = 0; i < model->layer_count; i++)
        if (connect_layer(&walk, &model->layers[i]) < 0)
            return failure_in("layer %zu, %s", i + 1, layer_text(&model->layers[i]).text);
    if (shape_size(&walk.value->shape) != outputs)
        return failure("the last layer gives %s values, but the data has %zu %s; a bare 'dense' is "
                       "as wide as that",
                       shape_text(&walk.value->shape).text, outputs,
                       schema_has_labels(&model->schema) ? "classes" : "targets");
    return 0;
}
