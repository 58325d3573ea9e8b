#include "model/onnx-file.h"

#include <limits.h>

/* Those of ONNX 1.12: the operators are old enough for any runtime that is still kept up. */
enum { IR_VERSION = 8, OPERATOR_SET = 17 };

enum { MODEL_IR_VERSION = 1, MODEL_PRODUCER, MODEL_PRODUCER_VERSION };
enum { MODEL_GRAPH = 7, MODEL_OPERATOR_SET = 8, MODEL_METADATA = 14 };
enum { OPERATOR_SET_VERSION = 2, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OPERATION = 4, NODE_ATTRIBUTE = 5 };
enum { SETTING_NAME = 1, SETTING_FLOAT = 2, SETTING_INT = 3, SETTING_INTS = 8, SETTING_TYPE = 20 };
enum { TENSOR_AXIS = 1, TENSOR_ELEMENT = 2, TENSOR_NAME = 8, TENSOR_BYTES = 9 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TYPE_ELEMENT = 1, TYPE_SHAPE = 2 };
enum { SHAPE_AXIS = 1, AXIS_SIZE = 1, AXIS_NAME = 2 };

static const wire INPUT = 1, OUTPUT = SIZE_MAX;

static void put_name(struct onnx_file *file, unsigned field, wire tensor)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "t%zu", tensor);
    protobuf_string(&file->message, field,
                    tensor == INPUT    ? "input"
                    : tensor == OUTPUT ? "output"
                                       : name.text);
}

static void put_port(struct onnx_file *file, wire port, enum element element,
                     const struct shape *row)
{
    struct protobuf *message = &file->message;
    size_t value = protobuf_open(message, port == INPUT ? GRAPH_INPUT : GRAPH_OUTPUT);
    put_name(file, VALUE_NAME, port);
    size_t type = protobuf_open(message, VALUE_TYPE), tensor = protobuf_open(message, TYPE_TENSOR);
    protobuf_integer(message, TYPE_ELEMENT, element);
    size_t shape = protobuf_open(message, TYPE_SHAPE);
    for (size_t i = 0; i <= row->rank; i++) {
        size_t axis = protobuf_open(message, SHAPE_AXIS);
        if (i == 0)
            protobuf_string(message, AXIS_NAME, "rows");
        else
            protobuf_integer(message, AXIS_SIZE, (int64_t)row->axis[i - 1]);
        protobuf_close(message, axis);
    }
    protobuf_close(message, shape);
    protobuf_close(message, tensor);
    protobuf_close(message, type);
    protobuf_close(message, value);
}

wire onnx_begin(struct onnx_file *file, enum element element, const struct shape *row)
{
    *file = (struct onnx_file){.last = INPUT};
    struct protobuf *message = &file->message;
    protobuf_integer(message, MODEL_IR_VERSION, IR_VERSION);
    protobuf_string(message, MODEL_PRODUCER, "nnpipe");
    protobuf_string(message, MODEL_PRODUCER_VERSION, NNPIPE_VERSION);
    size_t set = protobuf_open(message, MODEL_OPERATOR_SET);
    protobuf_integer(message, OPERATOR_SET_VERSION, OPERATOR_SET);
    protobuf_close(message, set);
    file->opened = protobuf_open(message, MODEL_GRAPH);
    protobuf_string(message, GRAPH_NAME, "model");
    put_port(file, INPUT, element, row);
    return INPUT;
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

static void put_attribute(struct protobuf *message, const struct attribute *attribute)
{
    size_t opened = protobuf_open(message, NODE_ATTRIBUTE);
    protobuf_string(message, SETTING_NAME, attribute->name);
    protobuf_integer(message, SETTING_TYPE, attribute->type);
    if (attribute->type == ATTRIBUTE_FLOAT)
        protobuf_float(message, SETTING_FLOAT, attribute->real);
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

int onnx_finish(struct onnx_file *file, wire result, enum element element, size_t width,
                const struct meta *meta, FILE *stream)
{
    struct protobuf *message = &file->message;
    put_node(file, &(struct onnx_node){"Identity", .inputs = {result}}, OUTPUT);
    put_port(file, OUTPUT, element, &(struct shape){1, {width}});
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
