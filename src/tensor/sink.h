/*
 * Writes one stream, record by record, without seeking.
 *
 * A sink borrows its output, and holds nothing that needs freeing. A stream is whole only after
 * sink_end(), so a writer that fails simply does not call it.
 */
#ifndef TENSOR_SINK_H
#define TENSOR_SINK_H

#include "base/output.h"
#include "tensor/meta.h"
#include "tensor/record.h"

struct sink {
    struct output *output;
    uint64_t records;
    uint32_t chain;
    uint16_t version;
};

/* `meta` must hold the key "kind". */
int sink_begin(struct sink *sink, struct output *output, const struct meta *meta);
/* Exactly one record. */
int sink_record(struct sink *sink, const char *name, enum dtype type, const struct shape *shape,
                const void *values);
/* A tensor of any size, cut along its first axis into records of the same name. */
int sink_tensor(struct sink *sink, const char *name, enum dtype type, const struct shape *shape,
                const void *values);
int sink_vector(struct sink *sink, const char *name, enum dtype type, size_t count,
                const void *values);
/* The names from place `first` on, each ended by a NUL. */
int sink_names(struct sink *sink, const char *name, const struct names *names, size_t first);
/* `counts` may be NULL. */
int sink_end(struct sink *sink, const struct meta *counts);

#endif
