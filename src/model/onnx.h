/*
 * What a layer writes itself in ONNX with. Its images have their channels first and ours have them
 * last, so a row is transposed on the way into a run of image layers, and again on the way out.
 *
 * This borrows its model and owns the rest. A failure sticks until the file is finished.
 */
#ifndef MODEL_ONNX_H
#define MODEL_ONNX_H

#include "model/model.h"
#include "model/onnx-file.h"

/* One of the model's values, as the file has it. */
struct onnx_value {
    wire wire;
    bool channels_first;
};

/* One of the encoder's fields. */
struct onnx_field {
    wire shares; /* of its slope and bins; or 0 */
    wire row;    /* among its values */
};

struct onnx {
    const struct model *model;
    struct onnx_file file;
    struct onnx_value *values; /* by the model's, as far as they have been made */
    struct onnx_value rows;    /* the layer's input, which it turns into its output */
    enum element element;      /* of the rows */
    wire *columns;             /* the inputs, of typed data */
    struct onnx_field *fields;
    struct arena arena;
};

struct attribute onnx_integer(const char *name, int64_t value);
struct attribute onnx_square(const char *name, int64_t side);
struct attribute onnx_pads(int64_t before, int64_t after);

wire onnx_whole(struct onnx *onnx, int64_t value);
wire onnx_wholes(struct onnx *onnx, const int64_t *values, size_t count);
wire onnx_real(struct onnx *onnx, float value);
wire onnx_parameter(struct onnx *onnx, const struct parameter *parameter);
/* In the rows' type. */
wire onnx_doubles(struct onnx *onnx, struct shape shape, const double *values);

/* `other` may be 0. */
wire onnx_combine(struct onnx *onnx, const char *operation, wire one, wire other);
/* Each of these acts on the rows, which become the node's first input. */
void onnx_apply(struct onnx *onnx, const char *operation, wire operand);
void onnx_apply_node(struct onnx *onnx, struct onnx_node node);
void onnx_cast(struct onnx *onnx, enum element element);
void onnx_as_images(struct onnx *onnx, const struct value *rows);
void onnx_as_vectors(struct onnx *onnx, const struct value *rows);

/* layers/conv.c: with the layer's filters and biases, and `after` pixels below and to the right. */
void onnx_convolve(struct onnx *onnx, const struct layer *layer, size_t after);

/* encoder-onnx.c: makes the fields, from the columns or else from the rows. */
void onnx_encode(struct onnx *onnx);

#endif
