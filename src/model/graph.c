/* Joins a list of layers into a graph, and works out the shape of each value. */
#include "model/graph.h"

static const struct bounds UNBOUNDED = {-INFINITY, INFINITY};

struct walk {
    struct model *model;
    struct layer *layer; /* the next to connect, or the one that failed */
    struct value *value; /* that it reads */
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
    *layer->output =
        (struct value){*input, UNBOUNDED, layer, .frames_a_row = layer->input->frames_a_row};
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
static int join(struct walk *walk, const struct layer *opener, struct value *path,
                struct value *shortcut)
{
    struct extent one = extent_of(&path->shape), other = extent_of(&shortcut->shape);
    bool has_own = walk->value != path;
    if (one.height != other.height || one.width != other.width || one.channels != other.channels)
        return failure("the residual at layer %td gives %s, but its %s is %s; %s",
                       opener - walk->model->layers + 1, shape_text(&path->shape).text,
                       has_own ? "shortcut" : "input", shape_text(&shortcut->shape).text,
                       has_own ? "the two must have one shape" : "add a shortcut to match them");
    if (path->frames_a_row != shortcut->frames_a_row)
        return failure("the residual at layer %td and its %s step through time at different rates; "
                       "give both paths the same strides",
                       opener - walk->model->layers + 1, has_own ? "shortcut" : "input");
    struct layer *end = walk->layer;
    end->input = path > shortcut ? path : shortcut;
    end->addend = path > shortcut ? shortcut : path;
    end->addend->readers++;
    end->path = path;
    return 0;
}

// NOLINTBEGIN(misc-no-recursion): as deep as blocks are nested, which the parser bounds
static int connect_path(struct walk *walk);

/* Passes a word that begins a path from `input`, and connects that path. */
static int branch(struct walk *walk, struct value *input)
{
    walk->layer->input = walk->layer->output = walk->value = input;
    walk->layer++;
    return connect_path(walk);
}

/* From a residual to its end, whose value is then still to make. */
static int connect_block(struct walk *walk)
{
    const struct layer *opener = walk->layer;
    struct value *input = walk->value;
    if (branch(walk, input) < 0)
        return -1;
    struct value *path = walk->value;
    if (walk->layer->type != &shortcut_layer)
        return join(walk, opener, path, input);
    return branch(walk, input) < 0 ? -1 : join(walk, opener, path, walk->value);
}

/* Up to a shortcut, an end or the last layer. The parser has seen to it that blocks are closed. */
static int connect_path(struct walk *walk)
{
    const struct layer *past = walk->model->layers + walk->model->layer_count;
    for (; walk->layer < past; walk->layer++) {
        const struct layer_type *type = walk->layer->type;
        if (type == &shortcut_layer || type == &end_layer)
            break;
        walk->layer->input = walk->value;
        if ((type == &residual_layer && connect_block(walk) < 0) ||
            make_value(walk->model, walk->layer) < 0)
            return -1;
        walk->value = walk->layer->output;
    }
    return 0;
}
// NOLINTEND(misc-no-recursion)

/* Only ctc can share a transcript out among rows, and nothing can share out labels. */
static int check_rate(const struct model *model, const struct value *output)
{
    if (model_find(model, &ctc_layer))
        return 0;
    if (schema_has_transcripts(&model->schema))
        return failure("the data has transcripts, so the last layer must be ctc");
    if (output->frames_a_row > 1)
        return failure("the strides leave one row for %zu frames, but each frame has an answer; "
                       "use dilation instead, or timepool for an answer an item",
                       output->frames_a_row);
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
    struct walk walk = {model, model->layers, &model->values[model->value_count++]};
    struct shape cells = {2, {model->encoder.field_count, CELL_VALUES}};
    bool embeds = model_find(model, &embed_layer) && model->encoder.field_count;
    if (!embeds && (model->schema.typed || model->encoder.field_count))
        return failure("typed data needs embed as its first layer");
    *walk.value =
        (struct value){embeds ? cells : model->schema.shape, UNBOUNDED, .frames_a_row = 1};
    if (connect_path(&walk) < 0)
        return failure_in("layer %td, %s", walk.layer - model->layers + 1,
                          layer_text(walk.layer).text);
    if (shape_size(&walk.value->shape) != outputs)
        return failure("the last layer gives %s values, but the data has %zu %s; a bare 'dense' is "
                       "as wide as that",
                       shape_text(&walk.value->shape).text, outputs,
                       schema_has_labels(&model->schema) ? "classes" : "targets");
    return check_rate(model, walk.value);
}
