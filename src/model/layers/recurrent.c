/*
 * gru and lstm, as PyTorch defines them. Rows of the matrices and biases go by direction, then by
 * gate, then by unit; kernels/network/cells.h has the gates' order.
 */
#include "kernels/network/cells.h"
#include "model/onnx.h"

enum { UNITS, BOTH };

struct recurrence recurrence_of(const struct layer *layer)
{
    return (struct recurrence){layer_get(layer, UNITS, 0),
                               layer->type == &gru_layer ? GRU_GATES : LSTM_GATES,
                               layer_has(layer, BOTH) ? 2 : 1};
}

static int connect(struct layer *layer, const struct model *model)
{
    struct recurrence size = recurrence_of(layer);
    layer->output->shape = vector_of(size.directions * size.units);
    return layer_needs_time(layer, model);
}

static size_t declare(const struct layer *layer, const struct model *model,
                      struct parameter *parameters)
{
    (void)model;
    struct recurrence size = recurrence_of(layer);
    size_t rows = size.directions * size.gates * size.units;
    struct shape of_inputs = {2, {rows, shape_size(&layer->input->shape)}};
    struct shape of_state = {2, {rows, size.units}};
    parameters[WEIGHT] = (struct parameter){"weight", PARAMETER_MATRIX, .shape = of_inputs};
    parameters[BIAS] = (struct parameter){"bias", PARAMETER_BIAS, .shape = vector_of(rows)};
    parameters[STATE_WEIGHT] =
        (struct parameter){"state_weight", PARAMETER_MATRIX, .shape = of_state};
    parameters[STATE_BIAS] =
        (struct parameter){"state_bias", PARAMETER_BIAS, .shape = vector_of(rows)};
    return 4;
}

/*
 * Two parameters side by side, or one, with an axis for the directions and ONNX's order of gates.
 */
static wire reordered(struct onnx *onnx, const struct layer *layer, size_t first, size_t second)
{
    static const size_t gru_order[] = {GRU_UPDATE, GRU_RESET, GRU_NEW};
    static const size_t lstm_order[] = {LSTM_INPUT, LSTM_OUTPUT, LSTM_FORGET, LSTM_NEW};
    struct recurrence size = recurrence_of(layer);
    const size_t *order = size.gates == GRU_GATES ? gru_order : lstm_order;
    const struct parameter *parts[] = {&layer->parameters[first], &layer->parameters[second]};
    size_t count = first == second ? 1 : 2, rows = size.gates * size.units;
    size_t gate = parts[0]->count / (size.directions * size.gates);
    float *values = arena_allocate(&onnx->arena, count * parts[0]->count, sizeof *values),
          *to = values;
    for (size_t direction = 0; values && direction < size.directions; direction++)
        for (size_t part = 0; part < count; part++)
            for (size_t i = 0; i < size.gates; i++, to += gate)
                memcpy(to,
                       onnx->model->weights + parts[part]->offset +
                           (direction * size.gates + order[i]) * gate,
                       gate * sizeof *to);
    struct shape shape = {
        count == 1 ? 3 : 2,
        {size.directions, count * rows, parts[0]->shape.axis[parts[0]->shape.rank - 1]}};
    return values ? onnx_add_constant(&onnx->file, ELEMENT_FLOAT, shape, values) : 0;
}

/* The rows are one item's, and become a batch of one. */
static void to_onnx(const struct layer *layer, struct onnx *onnx)
{
    struct recurrence size = recurrence_of(layer);
    bool gru = size.gates == GRU_GATES;
    onnx_as_vectors(onnx, layer->input);
    onnx_apply(onnx, "Unsqueeze", onnx_wholes(onnx, &(int64_t){1}, 1));
    struct onnx_node node = {.operation = gru ? "GRU" : "LSTM"};
    node.inputs[1] = reordered(onnx, layer, WEIGHT, WEIGHT);
    node.inputs[2] = reordered(onnx, layer, STATE_WEIGHT, STATE_WEIGHT);
    node.inputs[3] = reordered(onnx, layer, BIAS, STATE_BIAS);
    node.attributes[0] = onnx_integer("hidden_size", size.units);
    node.attributes[1] = (struct attribute){
        "direction", ATTRIBUTE_STRING, .text = size.directions > 1 ? "bidirectional" : "forward"};
    if (gru)
        node.attributes[2] = onnx_integer("linear_before_reset", 1);
    onnx_apply_node(onnx, node);
    onnx_apply(onnx, "Flatten", 0);
}

#define RECURRENT_LAYER(word)                                                                   \
    {                                                                                           \
        .name = (word), .arguments[UNITS] = {"N", .least = 1, .most = MOST_UNITS},              \
        .arguments[BOTH] = {"", .key = "both", .is_flag = true}, .meaning = "N units each way", \
        .takes_items = true, .gain = 0.4, .connect = connect, .declare = declare,               \
        .to_onnx = to_onnx                                                                      \
    }

const struct layer_type gru_layer = RECURRENT_LAYER("gru"), lstm_layer = RECURRENT_LAYER("lstm");
