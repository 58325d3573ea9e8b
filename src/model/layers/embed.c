/* embed: a vector of weights for each cell of a table's row, as the model's encoder reads it. */
#include "base/random.h"
#include "model/onnx.h"

enum { WIDTH };
enum { MOST_WIDTH = 256, FEW = 16 };

static int connect(struct layer *layer, const struct model *model)
{
    size_t width = layer_get(layer, WIDTH, EMBEDDING_PIECE);
    if (layer != model_first_layer(model))
        return failure("must be the first layer");
    if (width % EMBEDDING_PIECE)
        return failure_as(STATUS_USAGE, "N must be a multiple of %d", EMBEDDING_PIECE);
    if (model->encoder.field_count == 0)
        return failure("needs the rows of a table, each on its own");
    layer->arguments[WIDTH] = (double)width;
    layer->output->shape = vector_of(model->encoder.field_count * width);
    return 0;
}

static size_t declare(const struct layer *layer, const struct model *model,
                      struct parameter *parameters)
{
    struct shape table = {2, {model->encoder.row_count, layer_get(layer, WIDTH, 0)}};
    parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_EMBEDDING, .shape = table};
    return 1;
}

/*
 * A number begins as a faint line in some direction, and a few categories fainter still. Small
 * beginnings leave the columns that say nothing small. All else is zero until there is evidence.
 */
static void initialise(const struct layer *layer, const struct model *model, uint64_t key)
{
    const struct encoder *encoder = &model->encoder;
    size_t width = layer_get(layer, WIDTH, 0);
    float *table = model->weights + layer->parameters[WEIGHT].offset;
    for (size_t number = 0; number < encoder->field_count; number++) {
        struct field field = encoder->fields[number];
        struct field_rows rows = encoder->rows[number];
        size_t first = bin_row(rows, rows.bins) + ROW_FIRST_OWN, count = (size_t)field.value_count;
        for (size_t i = rows.slope * width; i < (rows.slope + 1) * width; i++)
            table[i] = (float)(0.1 * random_normal(key, i));
        if (field.kind != FIELD_CATEGORY || count >= FEW)
            continue;
        for (size_t i = first * width; i < (first + count) * width; i++)
            table[i] = (float)(0.03 * random_normal(key, i));
    }
}

static wire field_to_onnx(struct onnx *onnx, size_t number, const float *table, size_t width)
{
    const struct encoder *encoder = &onnx->model->encoder;
    struct field_rows rows = encoder->rows[number];
    struct onnx_field field = onnx->fields[number];
    struct shape of_values = {2,
                              {ROW_FIRST_OWN + (size_t)encoder->fields[number].value_count, width}};
    struct shape of_bins = {2, {1 + rows.bins, width}};
    wire values = onnx_add_constant(&onnx->file, ELEMENT_FLOAT, of_values,
                                    table + bin_row(rows, rows.bins) * width);
    wire sum = onnx_combine(onnx, "Flatten", onnx_combine(onnx, "Gather", values, field.row), 0);
    sum = onnx_combine(onnx, "Mul", sum, onnx_real(onnx, rows.value_gain));
    if (!field.shares)
        return sum;
    wire bins = onnx_add_constant(&onnx->file, ELEMENT_FLOAT, of_bins, table + rows.slope * width);
    return onnx_combine(onnx, "Add", sum, onnx_combine(onnx, "MatMul", field.shares, bins));
}

static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    size_t count = onnx->model->encoder.field_count;
    wire *fields = arena_allocate(&onnx->arena, count, sizeof *fields);
    if (onnx->arena.failed)
        return;
    for (size_t i = 0; i < count; i++)
        fields[i] = field_to_onnx(onnx, i, onnx->model->weights + layer->parameters[WEIGHT].offset,
                                  layer_get(layer, WIDTH, 0));
    struct onnx_node join = {"Concat", .attributes = {onnx_integer("axis", 1)}, .list = fields,
                             .list_count = count};
    onnx->rows.wire = onnx_add_node(&onnx->file, &join);
}

const struct layer_type embed_layer = {
    .name = "embed",
    .arguments[WIDTH] = {"N", EMBEDDING_PIECE, MOST_WIDTH, .optional = true},
    .meaning = "N values for each column",
    .connect = connect,
    .declare = declare,
    .initialise = initialise,
    .to_onnx = to_onnx,
};
