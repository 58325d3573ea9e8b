/*
 * A data set whose rows can be reached in any order: its files mapped, checked once from end to
 * end, and indexed. The index costs a few words a chunk and one a sequence, and nothing a row.
 *
 * A data set owns its reader, and through it the mappings that its chunks point into.
 */
#ifndef TENSOR_DATASET_H
#define TENSOR_DATASET_H

#include "tensor/reader.h"

struct placed_chunk {
    struct chunk chunk;
    size_t class_base; /* the reader's, at the time */
};

struct dataset {
    struct reader reader; /* has the schema, classes, rows and fingerprint */
    double *class_rows;   /* by the reader's numbers */

    struct placed_chunk *chunks;
    uint64_t *chunk_ends, *item_ends; /* one past each one's last row */
    size_t chunk_count, item_count;   /* no items are listed unless they are sequences */
    size_t chunk_capacity, chunk_end_capacity, item_capacity;
};

/* Reads only as far as the schema, which can then be checked. Close it even on failure. */
int dataset_open(struct dataset *dataset, char *const *paths, size_t count);
/* Reads the rest. Refuses infinities, NaNs that are not typed rows' gaps, and missing answers. */
int dataset_index(struct dataset *dataset);
/* Fails if a file has been written over since it was checked. */
int dataset_check_unchanged(struct dataset *dataset);
void dataset_close(struct dataset *dataset);

/* The place of the chunk or item that holds `row`, given the list of their ends. */
size_t place_of_row(const uint64_t *ends, size_t count, uint64_t row);

static inline uint64_t item_start(const struct dataset *dataset, size_t item)
{
    return item ? dataset->item_ends[item - 1] : 0;
}

#endif
