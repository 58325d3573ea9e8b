#include "model/onnx-file.h"

#include <limits.h>
#include <string.h>

/* Those of ONNX 1.12: the operators are old enough for any runtime that is still kept up. */
enum { IR_VERSION = 8, OPERATOR_SET = 17, ML_OPERATOR_SET = 3 };

static const wire OUTPUT = SIZE_MAX;
static const char ML_DOMAIN[] = "ai.onnx.ml";

static void put_name(struct onnx_file *file, unsigned field, wire tensor)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%s%zu", file->prefix, tensor);
    protobuf_string(&file->message, field,
                    tensor == file->input ? "input"
                    : tensor == OUTPUT    ? file->output
                                          : name.text);
}

static void put_port(struct onnx_file *file, unsigned field, const char *name, enum element element,
                     const struct shape *row)
{
    struct protobuf *message = &file->message;
    size_t value = protobuf_open(message, field);
    protobuf_string(message, VALUE_NAME, name);
    size_t type = protobuf_open(message, VALUE_TYPE), tensor = protobuf_open(message, TYPE_TENSOR);
    protobuf_integer(message, TYPE_ELEMENT, element);
    size_t shape = protobuf_open(message, TYPE_SHAPE);
    for (size_t i = 0; i <= row->rank; i++) {
        size_t axis = protobuf_open(message, SHAPE_AXIS);
        if (i == 0)
            protobuf_string(message, AXIS_NAME, file->rows);
        else
            protobuf_integer(message, AXIS_SIZE, (int64_t)row->axis[i - 1]);
        protobuf_close(message, axis);
    }
    protobuf_close(message, shape);
    protobuf_close(message, tensor);
    protobuf_close(message, type);
    protobuf_close(message, value);
}

static void put_operator_set(struct protobuf *message, const char *domain, int64_t version)
{
    size_t set = protobuf_open(message, MODEL_OPERATOR_SET);
    if (domain)
        protobuf_string(message, OPERATOR_SET_DOMAIN, domain);
    protobuf_integer(message, OPERATOR_SET_VERSION, version);
    protobuf_close(message, set);
}

void onnx_begin(struct onnx_file *file, const struct schema *schema)
{
    *file = (struct onnx_file){
        .prefix = schema->typed ? "nnpipe/" : "t", .output = "output", .rows = "rows"};
    struct protobuf *message = &file->message;
    protobuf_integer(message, MODEL_IR_VERSION, IR_VERSION);
    protobuf_string(message, MODEL_PRODUCER, "nnpipe");
    protobuf_string(message, MODEL_PRODUCER_VERSION, NNPIPE_VERSION);
    put_operator_set(message, NULL, OPERATOR_SET);
    if (schema->typed)
        put_operator_set(message, ML_DOMAIN, ML_OPERATOR_SET);
    file->opened = protobuf_open(message, MODEL_GRAPH);
    protobuf_string(message, GRAPH_NAME, "model");
}

wire onnx_add_rows(struct onnx_file *file, enum element element, const struct shape *row)
{
    put_port(file, GRAPH_INPUT, "input", element, row);
    return file->input = ++file->last;
}

wire onnx_add_column(struct onnx_file *file, enum element element, const char *name)
{
    if (strcmp(name, file->output) == 0)
        file->output = "nnpipe/output";
    put_port(file, GRAPH_INPUT, name, element, &(struct shape){0});
    size_t opened = protobuf_open(&file->message, GRAPH_NODE);
    protobuf_string(&file->message, NODE_INPUT, name);
    put_name(file, NODE_OUTPUT, ++file->last);
    protobuf_string(&file->message, NODE_OPERATION, "Identity");
    protobuf_close(&file->message, opened);
    return file->last;
}

wire onnx_add_constant(struct onnx_file *file, enum element element, struct shape shape,
                       const void *values)
{
    struct protobuf *message = &file->message;
    size_t tensor = protobuf_open(message, GRAPH_INITIALIZER);
    size_t size = element == ELEMENT_FLOAT ? sizeof(float) : sizeof(double);
    for (size_t i = 0; i < shape.rank; i++) {
        protobuf_integer(message, TENSOR_AXIS, (int64_t)shape.axis[i]);
        size *= shape.axis[i];
    }
    protobuf_integer(message, TENSOR_ELEMENT, element);
    put_name(file, TENSOR_NAME, ++file->last);
    protobuf_bytes(message, TENSOR_BYTES, values, size);
    protobuf_close(message, tensor);
    return file->last;
}

static size_t open_attribute(struct protobuf *message, const char *name, int type)
{
    size_t opened = protobuf_open(message, NODE_ATTRIBUTE);
    protobuf_string(message, SETTING_NAME, name);
    protobuf_integer(message, SETTING_TYPE, type);
    return opened;
}

static void put_attribute(struct protobuf *message, const struct attribute *attribute)
{
    size_t opened = open_attribute(message, attribute->name, attribute->type);
    if (attribute->type == ATTRIBUTE_FLOAT)
        protobuf_float(message, SETTING_FLOAT, attribute->real);
    if (attribute->type == ATTRIBUTE_STRING)
        protobuf_string(message, SETTING_STRING, attribute->text);
    for (size_t i = 0; i < attribute->count; i++)
        protobuf_integer(message, attribute->type == ATTRIBUTE_INT ? SETTING_INT : SETTING_INTS,
                         attribute->integers[i]);
    protobuf_close(message, opened);
}

static void put_node(struct onnx_file *file, const struct onnx_node *node, wire result)
{
    size_t opened = protobuf_open(&file->message, GRAPH_NODE);
    for (size_t i = 0; i < MOST_NODE_INPUTS && node->inputs[i]; i++)
        put_name(file, NODE_INPUT, node->inputs[i]);
    for (size_t i = 0; i < node->list_count; i++)
        put_name(file, NODE_INPUT, node->list[i]);
    put_name(file, NODE_OUTPUT, result);
    protobuf_string(&file->message, NODE_OPERATION, node->operation);
    for (size_t i = 0; i < MOST_NODE_ATTRIBUTES && node->attributes[i].name; i++)
        put_attribute(&file->message, &node->attributes[i]);
    protobuf_close(&file->message, opened);
}

wire onnx_add_node(struct onnx_file *file, const struct onnx_node *node)
{
    put_node(file, node, ++file->last);
    return file->last;
}

wire onnx_add_lookup(struct onnx_file *file, wire strings, const char *const *keys,
                     const int64_t *numbers, size_t count, int64_t otherwise)
{
    struct protobuf *message = &file->message;
    size_t node = protobuf_open(message, GRAPH_NODE);
    put_name(file, NODE_INPUT, strings);
    put_name(file, NODE_OUTPUT, ++file->last);
    protobuf_string(message, NODE_OPERATION, "LabelEncoder");
    protobuf_string(message, NODE_DOMAIN, ML_DOMAIN);
    put_attribute(message,
                  &(struct attribute){"default_int64", ATTRIBUTE_INT, 1, .integers = {otherwise}});
    size_t list = open_attribute(message, "keys_strings", ATTRIBUTE_STRINGS);
    for (size_t i = 0; i < count; i++)
        protobuf_string(message, SETTING_STRINGS, keys[i]);
    protobuf_close(message, list);
    list = open_attribute(message, "values_int64s", ATTRIBUTE_INTS);
    for (size_t i = 0; i < count; i++)
        protobuf_integer(message, SETTING_INTS, numbers[i]);
    protobuf_close(message, list);
    protobuf_close(message, node);
    return file->last;
}

int onnx_finish(struct onnx_file *file, wire result, enum element element, size_t width,
                const struct meta *meta, FILE *stream)
{
    struct protobuf *message = &file->message;
    put_node(file, &(struct onnx_node){"Identity", .inputs = {result}}, OUTPUT);
    put_port(file, GRAPH_OUTPUT, file->output, element, &(struct shape){1, {width}});
    protobuf_close(message, file->opened);
    for (size_t i = 0; i < meta->keys.count; i++) {
        size_t entry = protobuf_open(message, MODEL_METADATA);
        protobuf_string(message, ENTRY_KEY, meta->keys.name[i]);
        protobuf_string(message, ENTRY_VALUE, meta->values[i]);
        protobuf_close(message, entry);
    }
    int status = message->failed                  ? failure("out of memory")
                 : message->buffer.size > INT_MAX ? onnx_too_large()
                                                  : 0;
    if (status == 0)
        fwrite(message->buffer.bytes, 1, message->buffer.size, stream);
    buffer_free(&message->buffer);
    return status;
}

int onnx_too_large(void)
{
    return failure("past the 2 GiB that an ONNX file can hold; try --format safetensors");
}
