#include "import/onnx-messages.h"

#include <string.h>

#include "kernels/common/shared.h"

static int copy_text(const char **text, struct slice bytes, struct arena *arena)
{
    char *copy = arena_allocate(arena, bytes.size + 1, 1);
    if (copy && bytes.size)
        memcpy(copy, bytes.at, bytes.size);
    *text = copy;
    return copy ? 0 : -1;
}

/* The last of a message's fields that has this number; or else no bytes. */
static int find(struct slice message, unsigned number, struct protobuf_field *found)
{
    struct protobuf_field field;
    int result;
    *found = (struct protobuf_field){0};
    while ((result = protobuf_next(&message, &field)) > 0)
        *found = field.number == number ? field : *found;
    return result;
}

static int find_text(struct slice message, unsigned number, const char **text, struct arena *arena)
{
    struct protobuf_field field;
    return find(message, number, &field) < 0 ? -1 : copy_text(text, field.bytes, arena);
}

/* A repeated integer comes as a field for each, or packed into one. */
static int add_integers(int64_t *integers, size_t *count, struct protobuf_field field)
{
    for (bool one = !field.bytes.at; one || field.bytes.size; one = false) {
        if (!one && protobuf_varint(&field.bytes, &field.value) < 0)
            return -1;
        if (*count == MOST_INTEGERS)
            return failure("has a list of more than %d integers", MOST_INTEGERS);
        integers[(*count)++] = (int64_t)field.value;
    }
    return 0;
}

int onnx_read_model(struct slice file, struct slice *graph, struct meta *metadata,
                    struct arena *arena)
{
    struct protobuf_field field;
    int result;
    *graph = (struct slice){0};
    while ((result = protobuf_next(&file, &field)) > 0) {
        const char *key, *value;
        if (field.number == MODEL_GRAPH)
            *graph = field.bytes;
        if (field.number != MODEL_METADATA)
            continue;
        if (find_text(field.bytes, ENTRY_KEY, &key, arena) < 0 ||
            find_text(field.bytes, ENTRY_VALUE, &value, arena) < 0 ||
            (!strpbrk(key, "=\n") && meta_set(metadata, key, "%s", value) < 0))
            return -1;
    }
    return result < 0 || !graph->size ? failure("is not ONNX, or is damaged or cut short") : 0;
}

static int read_attribute(struct slice message, struct node_attribute *attribute,
                          struct arena *arena)
{
    struct protobuf_field field;
    int result;
    if (find_text(message, SETTING_NAME, &attribute->name, arena) < 0 ||
        find_text(message, SETTING_STRING, &attribute->text, arena) < 0)
        return -1;
    while ((result = protobuf_next(&message, &field)) > 0) {
        if (field.number == SETTING_FLOAT)
            attribute->real = float_of_bits((uint32_t)field.value);
        if (field.number == SETTING_TENSOR)
            attribute->tensor = field.bytes;
        if ((field.number == SETTING_INT || field.number == SETTING_INTS) &&
            add_integers(attribute->integers, &attribute->count, field) < 0)
            return -1;
    }
    return result;
}

int onnx_read_node(struct slice message, struct graph_node *node, struct arena *arena)
{
    struct protobuf_field field;
    *node = (struct graph_node){.name = "", .operation = ""};
    if (find_text(message, NODE_NAME, &node->name, arena) < 0 ||
        find_text(message, NODE_OPERATION, &node->operation, arena) < 0 ||
        find_text(message, NODE_DOMAIN, &node->domain, arena) < 0)
        return -1;
    int result = 0;
    while (result == 0 && protobuf_next(&message, &field) > 0) {
        if (field.number == NODE_OUTPUT && !node->output)
            result = copy_text(&node->output, field.bytes, arena);
        if (field.number == NODE_INPUT)
            result = node->input_count == MOST_INPUTS
                         ? failure("has more than %d inputs", MOST_INPUTS)
                         : copy_text(&node->inputs[node->input_count++], field.bytes, arena);
        if (field.number == NODE_ATTRIBUTE)
            result = node->attribute_count == MOST_ATTRIBUTES
                         ? failure("has more than %d attributes", MOST_ATTRIBUTES)
                         : read_attribute(field.bytes, &node->attributes[node->attribute_count++],
                                          arena);
    }
    return result == 0 && !node->output ? failure("has no output") : result;
}

static enum foreign_type type_of(uint64_t element)
{
    switch (element) {
    case ELEMENT_FLOAT:
        return FOREIGN_F32;
    case ELEMENT_INT64:
        return FOREIGN_I64;
    case ELEMENT_FLOAT16:
        return FOREIGN_F16;
    case ELEMENT_DOUBLE:
        return FOREIGN_F64;
    default:
        return element == ELEMENT_BFLOAT16 ? FOREIGN_BF16 : FOREIGN_OTHER;
    }
}

/* Packed floats and doubles are the very bytes that raw data would be. */
int onnx_read_tensor(struct slice message, struct foreign *tensor, struct arena *arena)
{
    int64_t axes[MOST_INTEGERS], wholes[MOST_INTEGERS];
    size_t rank = 0, whole_count = 0;
    struct protobuf_field field;
    *tensor = (struct foreign){0};
    int result = find_text(message, TENSOR_NAME, &tensor->name, arena);
    while (result == 0 && protobuf_next(&message, &field) > 0) {
        if (field.number == TENSOR_ELEMENT)
            tensor->type = type_of(field.value);
        if (field.number == TENSOR_BYTES || field.number == TENSOR_FLOATS ||
            field.number == TENSOR_DOUBLES)
            tensor->bytes = field.bytes;
        if (field.number == TENSOR_AXIS)
            result = add_integers(axes, &rank, field);
        if (field.number == TENSOR_WHOLES)
            result = add_integers(wholes, &whole_count, field);
        if (field.number == TENSOR_LOCATION && field.value)
            return failure("'%s' lies in another file, and those are never opened; export the "
                           "model with external_data=False",
                           tensor->name);
    }
    for (size_t i = 0; result == 0 && i < rank; i++)
        result = foreign_add_axis(tensor, axes[i]);
    if (whole_count)
        tensor->bytes =
            (struct slice){arena_copy(arena, wholes, sizeof wholes), whole_count * sizeof *wholes};
    return arena->failed ? -1 : result < 0 ? failure_in("a tensor") : 0;
}

int onnx_read_port(struct slice message, struct foreign *port, struct arena *arena)
{
    struct protobuf_field field, length;
    *port = (struct foreign){0};
    if (find_text(message, VALUE_NAME, &port->name, arena) < 0 ||
        find(message, VALUE_TYPE, &field) < 0 || find(field.bytes, TYPE_TENSOR, &field) < 0 ||
        find(field.bytes, TYPE_SHAPE, &field) < 0)
        return -1;
    int result;
    for (struct slice shape = field.bytes; (result = protobuf_next(&shape, &field)) > 0;)
        if (field.number == SHAPE_AXIS && (find(field.bytes, AXIS_SIZE, &length) < 0 ||
                                           foreign_add_axis(port, (int64_t)length.value) < 0))
            return failure_in("'%s'", port->name);
    return result;
}

const struct node_attribute *node_attribute(const struct graph_node *node, const char *name)
{
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t node_integer(const struct graph_node *node, const char *name, int64_t otherwise)
{
    const struct node_attribute *attribute = node_attribute(node, name);
    return attribute ? attribute->integers[0] : otherwise;
}

double node_real(const struct graph_node *node, const char *name, double otherwise)
{
    const struct node_attribute *attribute = node_attribute(node, name);
    return attribute ? attribute->real : otherwise;
}
