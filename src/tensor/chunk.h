/*
 * A chunk: the records that hold some rows of a data stream, checked against each other.
 *
 * A chunk points into its source, and lasts as long as the source's mode says.
 */
#ifndef TENSOR_CHUNK_H
#define TENSOR_CHUNK_H

#include "tensor/schema.h"
#include "tensor/source.h"

struct chunk {
    size_t count;
    enum dtype type;
    const void *values;
    const int32_t *labels; /* in the stream's own numbering; in typed data, or NO_LABEL */
    const double *targets;
    const int32_t *ends; /* in sequence data: rising; each is one past an item's last row */
    size_t end_count;
    const char *names; /* NULL, or a string for each item that begins here */
    bool continues;    /* the first row is not its item's first */
};

/* The reading of one stream. It owns what it holds, and may go on to another stream. */
struct chunk_reader {
    struct names classes;     /* the stream's, so far; for numbered labels "0", "1", ... */
    struct names *categories; /* borrowed: where typed data's are added; or NULL */
    uint64_t rows, items;
    bool inside_item;
    struct buffer keepers[4];
};

/* 1 with the next chunk, or 0 at the stream's end, when `reader` needs chunk_reader_free(). */
int chunk_read(struct chunk_reader *reader, struct source *source, const struct schema *schema,
               struct chunk *chunk);
void chunk_reader_free(struct chunk_reader *reader);

#endif
