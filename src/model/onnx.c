#include "model/onnx.h"

static const struct shape SCALAR = {0};

struct attribute onnx_integer(const char *name, int64_t value)
{
    return (struct attribute){name, ATTRIBUTE_INT, 1, .integers = {value}};
}

struct attribute onnx_square(const char *name, int64_t side)
{
    return (struct attribute){name, ATTRIBUTE_INTS, 2, .integers = {side, side}};
}

static struct attribute four(const char *name, int64_t a, int64_t b, int64_t c, int64_t d)
{
    return (struct attribute){name, ATTRIBUTE_INTS, 4, .integers = {a, b, c, d}};
}

struct attribute onnx_pads(int64_t before, int64_t after)
{
    return four("pads", before, before, after, after);
}

wire onnx_whole(struct onnx *onnx, int64_t value)
{
    return onnx_add_constant(&onnx->file, ELEMENT_INT64, SCALAR, &value);
}

wire onnx_wholes(struct onnx *onnx, const int64_t *values, size_t count)
{
    return onnx_add_constant(&onnx->file, ELEMENT_INT64, vector_of(count), values);
}

wire onnx_real(struct onnx *onnx, float value)
{
    return onnx_add_constant(&onnx->file, ELEMENT_FLOAT, SCALAR, &value);
}

wire onnx_parameter(struct onnx *onnx, const struct parameter *parameter)
{
    return onnx_add_constant(&onnx->file, ELEMENT_FLOAT, parameter->shape,
                             onnx->model->weights + parameter->offset);
}

wire onnx_doubles(struct onnx *onnx, struct shape shape, const double *values)
{
    if (onnx->element == ELEMENT_DOUBLE)
        return onnx_add_constant(&onnx->file, ELEMENT_DOUBLE, shape, values);
    float *floats = arena_allocate(&onnx->arena, shape_size(&shape), sizeof *floats);
    if (!floats)
        return 0;
    values_convert(floats, DTYPE_F32, values, DTYPE_F64, shape_size(&shape));
    return onnx_add_constant(&onnx->file, ELEMENT_FLOAT, shape, floats);
}

wire onnx_combine(struct onnx *onnx, const char *operation, wire one, wire other)
{
    return onnx_add_node(&onnx->file, &(struct onnx_node){operation, .inputs = {one, other}});
}

void onnx_apply(struct onnx *onnx, const char *operation, wire operand)
{
    onnx->rows.wire = onnx_combine(onnx, operation, onnx->rows.wire, operand);
}

void onnx_apply_node(struct onnx *onnx, struct onnx_node node)
{
    node.inputs[0] = onnx->rows.wire;
    onnx->rows.wire = onnx_add_node(&onnx->file, &node);
}

static void apply_with(struct onnx *onnx, const char *operation, struct attribute attribute)
{
    onnx_apply_node(onnx, (struct onnx_node){operation, .attributes = {attribute}});
}

void onnx_cast(struct onnx *onnx, enum element element)
{
    if (onnx->element != element)
        apply_with(onnx, "Cast", onnx_integer("to", element));
    onnx->element = element;
}

void onnx_as_images(struct onnx *onnx, const struct value *rows)
{
    if (onnx->rows.channels_first)
        return;
    struct extent image = extent_of(&rows->shape);
    int64_t shape[] = {-1, image.height, image.width, image.channels};
    onnx_apply(onnx, "Reshape", onnx_wholes(onnx, shape, 4));
    apply_with(onnx, "Transpose", four("perm", 0, 3, 1, 2));
    onnx->rows.channels_first = true;
}

void onnx_as_vectors(struct onnx *onnx, const struct value *rows)
{
    if (onnx->rows.channels_first)
        apply_with(onnx, "Transpose", four("perm", 0, 2, 3, 1));
    if (rows->shape.rank > 1)
        onnx_apply(onnx, "Flatten", 0);
    onnx->rows.channels_first = false;
}
