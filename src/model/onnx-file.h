/*
 * An ONNX model as it is written: a graph of operators, each of which may also take constants.
 * The numbers of fields and types are those of onnx.proto.
 *
 * A file owns its message, whose failures stick until onnx_finish().
 */
#ifndef MODEL_ONNX_FILE_H
#define MODEL_ONNX_FILE_H

#include "base/protobuf.h"
#include "tensor/meta.h"
#include "tensor/values.h"

enum { MOST_NODE_INPUTS = 5, MOST_NODE_ATTRIBUTES = 3 };
enum element { ELEMENT_FLOAT = 1, ELEMENT_INT64 = 7, ELEMENT_DOUBLE = 11 };

/* A tensor in the graph, by number. 0 is none. */
typedef size_t wire;

struct attribute {
    const char *name;
    enum { ATTRIBUTE_FLOAT = 1, ATTRIBUTE_INT = 2, ATTRIBUTE_INTS = 7 } type;
    size_t count; /* of integers */
    int64_t integers[MOST_AXES];
    float real;
};

struct onnx_node {
    const char *operation;
    wire inputs[MOST_NODE_INPUTS];
    struct attribute attributes[MOST_NODE_ATTRIBUTES];
};

struct onnx_file {
    struct protobuf message;
    size_t opened;
    wire last;
};

/* Returns the input, which is any number of rows. */
wire onnx_begin(struct onnx_file *file, enum element element, const struct shape *row);
/* A shape of rank 0 is a scalar. */
wire onnx_add_constant(struct onnx_file *file, enum element element, struct shape shape,
                       const void *values);
wire onnx_add_node(struct onnx_file *file, const struct onnx_node *node);
/* Makes `result` the output, writes the model, and frees the file. */
int onnx_finish(struct onnx_file *file, wire result, enum element element, size_t width,
                const struct meta *meta, FILE *stream);
/* The failure that onnx_finish() would end in, for a caller that can foresee it. */
int onnx_too_large(void);

#endif
