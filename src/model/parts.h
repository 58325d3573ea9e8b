/*
 * A model as a list of named tensors. The one list drives reading, writing and export.
 *
 * A part points into its model.
 */
#ifndef MODEL_PARTS_H
#define MODEL_PARTS_H

#include "model/model.h"
#include "tensor/record.h"

struct part {
    char name[RECORD_NAME_SIZE];
    enum dtype type;
    struct shape shape;
    void *values;
    size_t bytes_read;
};

struct parts {
    size_t count;
    size_t preamble; /* the first parts, which the shapes of the others depend on */
    struct part part[];
};

extern const char *const encoder_records[ENCODER_ARRAYS];

/* The caller frees the list. */
struct parts *parts_of(const struct model *model);
/* For a model that has gained it since its list was made. */
void parts_add_outer_momentum(struct parts *parts, const struct model *model);

static inline size_t part_bytes(const struct part *part)
{
    return shape_size(&part->shape) * dtype_size(part->type);
}

#endif
