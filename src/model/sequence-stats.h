/*
 * What auto needs to know of sequences, from one pass over their rows. It starts as all zeros, and
 * owns nothing.
 */
#ifndef MODEL_SEQUENCE_STATS_H
#define MODEL_SEQUENCE_STATS_H

#include "tensor/reader.h"

enum { HALVINGS = 4 };

struct sequence_stats {
    uint64_t rows, items;
    bool answers_vary; /* within some item */
    /* By k: items whose transcripts would be a tight fit after strides of 2 to the k. */
    uint64_t crowded[HALVINGS];

    /* Of the item being read. */
    uint64_t length, needed;
    double last_answer;
};

void sequence_stats_add(struct sequence_stats *stats, const struct reader *reader,
                        const struct chunk *chunk);

#endif
