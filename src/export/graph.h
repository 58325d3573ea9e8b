/*
 * An ONNX model as it is written: a chain of operators, each of which may also take constants.
 * The numbers of fields and types are those of onnx.proto.
 *
 * A graph owns its message, whose failures stick until graph_finish().
 */
#ifndef EXPORT_GRAPH_H
#define EXPORT_GRAPH_H

#include "export/protobuf.h"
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

struct node {
    const char *operation;
    wire inputs[MOST_NODE_INPUTS];
    struct attribute attributes[MOST_NODE_ATTRIBUTES];
};

struct graph {
    struct protobuf message;
    size_t opened;
    wire last;
};

/* Returns the input, which is any number of rows. */
wire graph_begin(struct graph *graph, enum element element, const struct shape *row);
/* A shape of rank 0 is a scalar. */
wire graph_constant(struct graph *graph, enum element element, struct shape shape,
                    const void *values);
wire graph_node(struct graph *graph, const struct node *node);
/* Makes `result` the output, writes the model, and frees the graph. */
int graph_finish(struct graph *graph, wire result, enum element element, size_t width,
                 const struct meta *meta, FILE *stream);
/* The failure that graph_finish() would end in, for a caller that can foresee it. */
int graph_too_large(void);

#endif
