/*
 * The messages of onnx.proto, as far as nn-import reads them. Texts are copied into the caller's
 * arena, and all else points into the file.
 */
#ifndef IMPORT_ONNX_MESSAGES_H
#define IMPORT_ONNX_MESSAGES_H

#include "import/foreign.h"
#include "model/onnx-fields.h"
#include "tensor/meta.h"

enum { MOST_INPUTS = 8, MOST_ATTRIBUTES = 12, MOST_INTEGERS = 8 };

struct node_attribute {
    const char *name, *text;
    size_t count; /* of the integers; a single one is the first */
    int64_t integers[MOST_INTEGERS];
    float real;
    struct slice tensor;
};

struct graph_node {
    const char *name, *operation, *domain, *output; /* its first */
    const char *inputs[MOST_INPUTS];                /* "" for one that is left out */
    struct node_attribute attributes[MOST_ATTRIBUTES];
    size_t input_count, attribute_count;
};

/* Finds the graph, and sets the pairs of the metadata. */
int onnx_read_model(struct slice file, struct slice *graph, struct meta *metadata,
                    struct arena *arena);
int onnx_read_node(struct slice message, struct graph_node *node, struct arena *arena);
int onnx_read_tensor(struct slice message, struct foreign *tensor, struct arena *arena);
/* An input or an output: its name and shape, in which an axis of any length has 0. */
int onnx_read_port(struct slice message, struct foreign *port, struct arena *arena);

/* NULL where it has none of that name. */
const struct node_attribute *node_attribute(const struct graph_node *node, const char *name);
int64_t node_integer(const struct graph_node *node, const char *name, int64_t otherwise);
double node_real(const struct graph_node *node, const char *name, double otherwise);

#endif
