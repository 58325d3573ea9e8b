/*
 * Our layers as ONNX operators. Its images have their channels first and ours have them last, so
 * a row is transposed on the way into a run of image layers, and again on the way out.
 */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "export/export.h"
#include "export/graph.h"
#include "kernels/network/batchnorm.h"

struct translation {
    const struct model *model;
    struct graph graph;
    wire rows; /* as the layers so far have left them */
    bool channels_first;
    struct arena arena;
};

static struct attribute integer(const char *name, int64_t value)
{
    return (struct attribute){name, ATTRIBUTE_INT, 1, .integers = {value}};
}

static struct attribute square(const char *name, int64_t side)
{
    return (struct attribute){name, ATTRIBUTE_INTS, 2, .integers = {side, side}};
}

static struct attribute four(const char *name, int64_t a, int64_t b, int64_t c, int64_t d)
{
    return (struct attribute){name, ATTRIBUTE_INTS, 4, .integers = {a, b, c, d}};
}

static struct shape vector(size_t length)
{
    return (struct shape){1, {length}};
}

static const struct shape SCALAR = {0};

static wire whole(struct translation *to, int64_t value)
{
    return graph_constant(&to->graph, ELEMENT_INT64, SCALAR, &value);
}

static wire real(struct translation *to, float value)
{
    return graph_constant(&to->graph, ELEMENT_FLOAT, SCALAR, &value);
}

static wire weights(struct translation *to, const struct parameter *parameter)
{
    return graph_constant(&to->graph, ELEMENT_FLOAT, parameter->shape,
                          to->model->weights + parameter->offset);
}

static wire rounded(struct translation *to, enum element element, struct shape shape,
                    const double *values)
{
    if (element == ELEMENT_DOUBLE)
        return graph_constant(&to->graph, element, shape, values);
    float *floats = arena_allocate(&to->arena, shape_size(&shape), sizeof *floats);
    if (!floats)
        return 0;
    values_convert(floats, DTYPE_F32, values, DTYPE_F64, shape_size(&shape));
    return graph_constant(&to->graph, element, shape, floats);
}

/* `other` may be 0. */
static wire combine(struct translation *to, const char *operation, wire one, wire other)
{
    return graph_node(&to->graph, &(struct node){operation, .inputs = {one, other}});
}

static void apply(struct translation *to, const char *operation, wire operand)
{
    to->rows = combine(to, operation, to->rows, operand);
}

static void apply_with(struct translation *to, const char *operation, struct attribute attribute)
{
    to->rows = graph_node(&to->graph, &(struct node){operation, {to->rows}, {attribute}});
}

static void as_images(struct translation *to, const struct shape *row)
{
    if (to->channels_first)
        return;
    struct extent image = extent_of(row);
    int64_t shape[] = {-1, image.height, image.width, image.channels};
    apply(to, "Reshape", graph_constant(&to->graph, ELEMENT_INT64, vector(4), shape));
    apply_with(to, "Transpose", four("perm", 0, 3, 1, 2));
    to->channels_first = true;
}

static void as_vectors(struct translation *to, const struct shape *row)
{
    if (to->channels_first)
        apply_with(to, "Transpose", four("perm", 0, 2, 3, 1));
    if (row->rank > 1)
        apply(to, "Flatten", 0);
    to->channels_first = false;
}

/* A float cannot hold a mean that dwarfs its spread, so what it drops is taken off as well. */
static void add_norm(struct translation *to, enum element element)
{
    const struct scaling *inputs = &to->model->inputs;
    const struct shape *row = &to->model->schema.shape;
    struct shape shape = shape_size(row) == inputs->count ? *row : vector(inputs->count);
    apply(to, "Sub", rounded(to, element, shape, inputs->mean));
    double *rest = arena_allocate(&to->arena, inputs->count, sizeof *rest);
    for (size_t i = 0; rest && i < inputs->count; i++)
        rest[i] = inputs->mean[i] - (float)inputs->mean[i];
    if (rest && element == ELEMENT_FLOAT)
        apply(to, "Sub", rounded(to, element, shape, rest));
    apply(to, "Div", rounded(to, element, shape, inputs->scale));
}

/* The rows are one item's frames. Row r gathers r - context to r + context, kept within them. */
static void add_splice(struct translation *to, size_t context)
{
    struct graph *graph = &to->graph;
    size_t width = 2 * context + 1;
    int64_t offsets[2 * MOST_CONTEXT + 1];
    for (size_t i = 0; i < width; i++)
        offsets[i] = (int64_t)i - (int64_t)context;
    wire zero = whole(to, 0), one = whole(to, 1);
    wire count = combine(to, "Gather", combine(to, "Shape", to->rows, 0), zero);
    wire last = combine(to, "Sub", count, one);
    wire places = graph_node(graph, &(struct node){"Range", .inputs = {zero, count, one}});
    places = combine(to, "Unsqueeze", places,
                     graph_constant(graph, ELEMENT_INT64, vector(1), &(int64_t){1}));
    places =
        combine(to, "Add", places, graph_constant(graph, ELEMENT_INT64, vector(width), offsets));
    apply(to, "Gather", graph_node(graph, &(struct node){"Clip", .inputs = {places, zero, last}}));
}

/* In the order that the back ends use: norm gives the same on either side of splice. */
static void add_input_layers(struct translation *to, enum element element)
{
    static const double luma[] = {0.299, 0.587, 0.114};
    const struct model *model = to->model;
    if (model_find(model, LAYER_GRAY) && extent_of(&model->schema.shape).channels == 3)
        apply(to, "MatMul", rounded(to, element, (struct shape){2, {3, 1}}, luma));
    if (model_find(model, LAYER_NORM))
        add_norm(to, element);
    if (element != ELEMENT_FLOAT)
        apply_with(to, "Cast", integer("to", ELEMENT_FLOAT));
    if (model_find(model, LAYER_SPLICE))
        add_splice(to, model_context(model));
}

static void add_dense(struct translation *to, const struct layer *layer)
{
    as_vectors(to, &layer->input);
    wire matrix = weights(to, &layer->parameters[WEIGHT]);
    wire bias = weights(to, &layer->parameters[BIAS]);
    to->rows = graph_node(&to->graph,
                          &(struct node){"Gemm", {to->rows, matrix, bias}, {integer("transB", 1)}});
}

static void add_conv(struct translation *to, const struct layer *layer)
{
    size_t side = layer->kernel, taps = side * side, channels = extent_of(&layer->input).channels;
    struct shape shape = {4, {layer->size, channels, side, side}};
    float *filters = arena_allocate(&to->arena, shape_size(&shape), sizeof *filters);
    if (!filters)
        return;
    const float *from = to->model->weights + layer->parameters[WEIGHT].offset;
    for (size_t filter = 0; filter < layer->size; filter++)
        for (size_t tap = 0; tap < taps; tap++)
            for (size_t channel = 0; channel < channels; channel++)
                filters[(filter * channels + channel) * taps + tap] = *from++;

    as_images(to, &layer->input);
    wire kernel = graph_constant(&to->graph, ELEMENT_FLOAT, shape, filters);
    wire bias = weights(to, &layer->parameters[BIAS]);
    size_t before = (side - 1) / 2, after = side / 2;
    struct attribute pads = four("pads", before, before, after, after);
    to->rows = graph_node(
        &to->graph,
        &(struct node){"Conv", {to->rows, kernel, bias}, {square("kernel_shape", side), pads}});
}

static void add_maxpool(struct translation *to, const struct layer *layer)
{
    as_images(to, &layer->input);
    struct attribute window = square("kernel_shape", layer->size);
    struct attribute strides = square("strides", layer->size);
    to->rows = graph_node(&to->graph, &(struct node){"MaxPool", {to->rows}, {window, strides}});
}

static void add_batchnorm(struct translation *to, const struct layer *layer)
{
    if (layer->input.rank > 1)
        as_images(to, &layer->input);
    struct attribute epsilon = {"epsilon", ATTRIBUTE_FLOAT, .real = BATCHNORM_EPSILON};
    struct node node = {"BatchNormalization", {to->rows}, {epsilon}};
    for (size_t i = 0; i < layer->parameter_count; i++)
        node.inputs[i + 1] = weights(to, &layer->parameters[i]);
    to->rows = graph_node(&to->graph, &node);
}

/* Spelt out, since Gelu is an operator only from set 20 on. */
static void add_gelu(struct translation *to)
{
    wire input = to->rows;
    apply(to, "Div", real(to, M_SQRT2));
    apply(to, "Erf", 0);
    apply(to, "Add", real(to, 1));
    apply(to, "Mul", input);
    apply(to, "Mul", real(to, 0.5f));
}

static void add_layer(struct translation *to, const struct layer *layer)
{
    switch (layer->kind) {
    case LAYER_DENSE:
        add_dense(to, layer);
        break;
    case LAYER_CONV:
        add_conv(to, layer);
        break;
    case LAYER_MAXPOOL:
        add_maxpool(to, layer);
        break;
    case LAYER_BATCHNORM:
        add_batchnorm(to, layer);
        break;
    case LAYER_RELU:
        apply(to, "Relu", 0);
        break;
    case LAYER_GELU:
        add_gelu(to);
        break;
    case LAYER_SIGMOID:
        apply(to, "Sigmoid", 0);
        break;
    case LAYER_TANH:
        apply(to, "Tanh", 0);
        break;
    case LAYER_GRAY: /* these belong to the input or the output, or to training alone */
    case LAYER_NORM:
    case LAYER_SPLICE:
    case LAYER_SOFTMAX:
    case LAYER_DROPOUT:
    case LAYER_KINDS:
        break;
    }
}

static enum element add_output(struct translation *to)
{
    const struct model *model = to->model;
    const struct scaling *targets = &model->targets;
    as_vectors(to, &model->layers[model->layer_count - 1].output);
    if (model_find(model, LAYER_SOFTMAX))
        apply(to, "Softmax", 0);
    if (targets->count == 0)
        return ELEMENT_FLOAT;
    apply_with(to, "Cast", integer("to", ELEMENT_DOUBLE));
    apply(to, "Mul", rounded(to, ELEMENT_DOUBLE, vector(targets->count), targets->scale));
    apply(to, "Add", rounded(to, ELEMENT_DOUBLE, vector(targets->count), targets->mean));
    return ELEMENT_DOUBLE;
}

static int translate(const struct model *model, const struct meta *meta, FILE *stream)
{
    bool fits_float = dtype_common(model->schema.type, DTYPE_F32) == DTYPE_F32;
    enum element input = fits_float ? ELEMENT_FLOAT : ELEMENT_DOUBLE;
    struct translation to = {.model = model};
    to.rows = graph_begin(&to.graph, input, &model->schema.shape);
    add_input_layers(&to, input);
    for (size_t i = 0; i < model->layer_count; i++)
        add_layer(&to, &model->layers[i]);
    enum element output = add_output(&to);
    to.graph.message.failed |= to.arena.failed;
    arena_free(&to.arena);
    return graph_finish(&to.graph, to.rows, output, model_output_count(model), meta, stream);
}

int export_onnx(const struct model *model, FILE *stream)
{
    if (model->weight_count > INT_MAX / sizeof *model->weights)
        return graph_too_large();
    struct meta meta = {0};
    int result = export_describe(model, &meta) < 0 ? -1 : translate(model, &meta, stream);
    meta_free(&meta);
    return result;
}
