/*
 * Deals a data set's items out to several files in one pass: equal shards, or a training set and
 * a test set. An item stays whole, and items keep their order.
 *
 * A split borrows its prefix.
 */
#ifndef TENSOR_SPLIT_H
#define TENSOR_SPLIT_H

#include <stddef.h>

/* Each is an open file, and the usual limit on those is 1024. */
enum { MOST_SHARDS = 1000 };

struct split {
    const char *prefix;
    size_t shards;  /* or 0, for a holdout */
    double holdout; /* the chance that an item goes to the test set */
    size_t seed;
};

/* Reads all the data before it replaces any file. */
int split_data(const struct split *split, char *const *paths, size_t count);

#endif
