/*
 * An ONNX model as it is written: a graph of operators, each of which may also take constants.
 *
 * A file owns its message, whose failures stick until onnx_finish().
 */
#ifndef MODEL_ONNX_FILE_H
#define MODEL_ONNX_FILE_H

#include "base/protobuf.h"
#include "model/onnx-fields.h"
#include "tensor/schema.h"

enum { MOST_NODE_INPUTS = 5, MOST_NODE_ATTRIBUTES = 3 };

/* A tensor in the graph, by number. 0 is none. */
typedef size_t wire;

struct attribute {
    const char *name;
    enum {
        ATTRIBUTE_FLOAT = 1,
        ATTRIBUTE_INT = 2,
        ATTRIBUTE_STRING = 3,
        ATTRIBUTE_INTS = 7,
        ATTRIBUTE_STRINGS = 8
    } type;
    size_t count; /* of integers */
    int64_t integers[MOST_AXES];
    float real;
    const char *text;
};

struct onnx_node {
    const char *operation;
    wire inputs[MOST_NODE_INPUTS];
    struct attribute attributes[MOST_NODE_ATTRIBUTES];
    const wire *list; /* further inputs */
    size_t list_count;
};

struct onnx_file {
    struct protobuf message;
    size_t opened;
    wire input, last;
    const char *prefix, *output; /* of our own tensors' names, which no column may have */
    const char *rows;            /* the name of the first axis, for the inputs or output to come */
};

void onnx_begin(struct onnx_file *file, const struct schema *schema);
/* The inputs, for any number of rows: these as one tensor, or for typed data each column apart. */
wire onnx_add_rows(struct onnx_file *file, enum element element, const struct shape *row);
wire onnx_add_column(struct onnx_file *file, enum element element, const char *name);
/* A shape of rank 0 is a scalar. */
wire onnx_add_constant(struct onnx_file *file, enum element element, struct shape shape,
                       const void *values);
wire onnx_add_node(struct onnx_file *file, const struct onnx_node *node);
/* Turns each string into the number that goes with it, or else into `otherwise`. */
wire onnx_add_lookup(struct onnx_file *file, wire strings, const char *const *keys,
                     const int64_t *numbers, size_t count, int64_t otherwise);
/* Makes `result` the output, writes the model, and frees the file. */
int onnx_finish(struct onnx_file *file, wire result, enum element element, size_t width,
                const struct meta *meta, FILE *stream);
/* The failure that onnx_finish() would end in, for a caller that can foresee it. */
int onnx_too_large(void);

#endif
