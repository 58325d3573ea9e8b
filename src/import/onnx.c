/* An ONNX graph, node by node, in the order in which the format promises that they can be run. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "import/import.h"
#include "import/onnx-operators.h"

enum { MOST_TENSORS = 1 << 16 };

struct named_term {
    struct term term;
    size_t readers;
};

struct importer {
    const struct import_options *options;
    struct slice graph;
    struct meta metadata;
    struct builder builder;
    struct names names;
    struct named_term *terms; /* by those */
    size_t capacity, nodes;
    bool layout_known, channels_last; /* of the input */
    bool is_ours, has_input;
    struct term output;
    struct arena arena;
};

static struct named_term *term_named(struct importer *importer, const char *name)
{
    size_t known = importer->names.count;
    if (known == MOST_TENSORS) {
        failure("is past the limit of %d tensors", MOST_TENSORS);
        return NULL;
    }
    int32_t place = names_add(&importer->names, name);
    if (place < 0 || RESERVE(importer->terms, importer->capacity, known + 1) < 0)
        return NULL;
    if ((size_t)place == known)
        importer->terms[place] = (struct named_term){0};
    return &importer->terms[place];
}

static int define(struct importer *importer, const char *name, struct term term)
{
    struct named_term *named = term_named(importer, name);
    if (named && (named->term.kind != TERM_ABSENT || !*name))
        return failure("makes '%s' a second time, or without a name", name);
    if (named) {
        named->term = term;
        named->term.shared |= named->readers > 1;
    }
    return named ? 0 : -1;
}

static int for_each(struct importer *importer, unsigned number,
                    int (*visit)(struct importer *importer, struct slice message))
{
    struct protobuf_field field;
    int found;
    importer->nodes = 0;
    for (struct slice rest = importer->graph; (found = protobuf_next(&rest, &field)) > 0;)
        if (field.number == number && visit(importer, field.bytes) < 0)
            return -1;
    return found;
}

static int add_initializer(struct importer *importer, struct slice message)
{
    struct term term = {.kind = TERM_CONSTANT};
    return onnx_read_tensor(message, &term.constant, &importer->arena) < 0
               ? -1
               : define(importer, term.constant.name, term);
}

static int read_node(struct importer *importer, struct slice message, struct graph_node *node)
{
    importer->nodes++;
    return onnx_read_node(message, node, &importer->arena) < 0
               ? failure_in("node %zu, %s", importer->nodes, node->operation)
               : 0;
}

/*
 * Images come with their channels last if they are transposed before they are convolved or pooled.
 */
static int count_readers(struct importer *importer, struct slice message)
{
    struct graph_node node;
    if (read_node(importer, message, &node) < 0)
        return -1;
    bool transposes = strcmp(node.operation, "Transpose") == 0;
    importer->channels_last |= transposes && !importer->layout_known;
    importer->layout_known |=
        transposes || strcmp(node.operation, "Conv") == 0 || strstr(node.operation, "Pool");
    for (size_t i = 0; strcmp(node.operation, "Shape") != 0 && i < node.input_count; i++) {
        struct named_term *named = term_named(importer, node.inputs[i]);
        if (!named)
            return -1;
        named->readers++;
    }
    return 0;
}

static int shape_input(struct importer *importer, const struct foreign *port, struct shape *shape)
{
    const struct import_options *options = importer->options;
    const size_t *axis = port->axis;
    if (port->rank < 2 || port->rank > MOST_AXES)
        return failure("has %zu axes, but must have one for the batch and 1 to 3 more", port->rank);
    *shape = (struct shape){port->rank - 1, {axis[1], axis[2], axis[3]}};
    if (port->rank == 4 && !importer->channels_last)
        *shape = (struct shape){3, {axis[2], axis[3], axis[1]}};
    if (options->width && port->rank != 4)
        return failure("is no image, so it can have no --size");
    if (options->width) {
        shape->axis[0] = options->height;
        shape->axis[1] = options->width;
    }
    return shape_size(shape) ? 0
                             : failure("has an axis of any length; for an image, give its --size");
}

/* Older exporters list the weights among the inputs too. */
static int add_input(struct importer *importer, struct slice message)
{
    struct model *model = importer->builder.model;
    struct foreign port;
    struct named_term *named;
    if (onnx_read_port(message, &port, &importer->arena) < 0 ||
        !(named = term_named(importer, port.name)))
        return -1;
    if (named->term.kind == TERM_CONSTANT)
        return 0;
    if (importer->has_input)
        return failure("has a second input, '%s', but a model takes one", port.name);
    importer->has_input = true;
    if (shape_input(importer, &port, &model->schema.shape) < 0)
        return failure_in("its input '%s'", port.name);
    if (import_begin(&importer->builder, model, importer->options) < 0)
        return -1;
    return define(importer, port.name,
                  (struct term){TERM_ROWS, .maker = importer->builder.operations, .rank = port.rank,
                                .channels_first = port.rank == 4 && !importer->channels_last,
                                .factor = 1});
}

static int add_node(struct importer *importer, struct slice message)
{
    struct graph_node node;
    struct translation translation = {&importer->builder, &importer->arena, .node = &node};
    if (read_node(importer, message, &node) < 0)
        return -1;
    int result = 0;
    for (size_t i = 0; result == 0 && i < node.input_count; i++) {
        int32_t place = names_find(&importer->names, node.inputs[i]);
        if (place >= 0)
            translation.inputs[i] = importer->terms[place].term;
        if (*node.inputs[i] && translation.inputs[i].kind == TERM_ABSENT)
            result = failure("reads '%s', which nothing before it makes", node.inputs[i]);
    }
    if (result == 0 && translate_node(&translation) == 0 &&
        define(importer, node.output, translation.result) == 0)
        return 0;
    return failure_in("node %zu, %s%s%s%s", importer->nodes, node.operation, *node.name ? " '" : "",
                      node.name, *node.name ? "'" : "");
}

static int find_output(struct importer *importer, struct slice message)
{
    struct foreign port;
    struct named_term *named;
    if (onnx_read_port(message, &port, &importer->arena) < 0 ||
        !(named = term_named(importer, port.name)))
        return -1;
    if (importer->output.kind != TERM_ABSENT)
        return failure("has a second output, '%s', but a model gives one", port.name);
    importer->output = named->term;
    if (term_expect_whole(&named->term) < 0)
        return failure_in("its output '%s'", port.name);
    struct extent image = extent_of(&named->term.maker->output.shape);
    if (named->term.channels_first && image.channels > 1 && image.height * image.width > 1)
        return failure("its output '%s' is an image, and not a row of classes or targets",
                       port.name);
    return importer->builder.targets.count && !named->term.scaled
               ? failure("scales values that are not its output")
               : 0;
}

/* nn-export leaves a model's settings and classes in the metadata. */
static int take_description(struct importer *importer, struct model *model)
{
    importer->is_ours =
        meta_get(&importer->metadata, "layers") && meta_get(&importer->metadata, "answers");
    if (!importer->is_ours)
        return 0;
    importer->layout_known = importer->channels_last = true;
    if (schema_parse(&model->schema, &importer->metadata) < 0)
        return -1;
    if (model->schema.typed || schema_has_transcripts(&model->schema))
        return failure("is a model of typed data or of transcripts, which cannot be imported");
    const char *text = meta_get(&importer->metadata, "classes");
    json_t *classes = text && schema_has_labels(&model->schema) ? json_loads(text, 0, NULL) : NULL;
    int result = json_array_size(classes) > MOST_CLASSES
                     ? failure("has more than %d classes", MOST_CLASSES)
                     : 0;
    for (size_t i = 0; result >= 0 && i < json_array_size(classes); i++) {
        const char *name = json_string_value(json_array_get(classes, i));
        result = name ? names_add(&model->classes, name) : failure("its classes are not all names");
    }
    json_decref(classes);
    return result < 0 ? -1 : 0;
}

static int translate(struct importer *importer, struct model *model, struct slice file)
{
    if (onnx_read_model(file, &importer->graph, &importer->metadata, &importer->arena) < 0 ||
        take_description(importer, model) < 0 ||
        for_each(importer, GRAPH_NODE, count_readers) < 0 ||
        for_each(importer, GRAPH_INITIALIZER, add_initializer) < 0 ||
        for_each(importer, GRAPH_INPUT, add_input) < 0)
        return -1;
    if (!importer->has_input)
        return failure("has no input");
    if (for_each(importer, GRAPH_NODE, add_node) < 0 ||
        for_each(importer, GRAPH_OUTPUT, find_output) < 0)
        return -1;
    if (importer->output.kind != TERM_ROWS)
        return failure("has no output");
    if (import_end(&importer->builder, importer->output.maker, importer->output.softmax,
                   importer->options) < 0)
        return -1;
    if (!importer->is_ours && model->schema.shape.rank == 3 && !model->inputs.count)
        warning("the model will see pixels from 0 to 255; if it was trained on others, give --mean "
                "and --scale");
    return 0;
}

int import_onnx(struct model *model, struct slice file, const struct import_options *options)
{
    struct importer importer = {options, .builder.model = model};
    int result = translate(&importer, model, file);
    meta_free(&importer.metadata);
    names_free(&importer.names);
    free(importer.terms);
    arena_free(&importer.arena);
    return result;
}
