/*
 * Deals a data set's items out to several files in one pass: equal shards, folds, or a training set
 * and a test set. An item stays whole, and items keep their order.
 *
 * A split borrows its prefix and its pattern.
 */
#ifndef TENSOR_SPLIT_H
#define TENSOR_SPLIT_H

#include <stddef.h>
#include <stdint.h>

/* Each is an open file, and the usual limit on those is 1024. */
enum { MOST_PARTS = 1000 };

enum split_kind { SPLIT_SHARDS, SPLIT_FOLDS, SPLIT_HOLDOUT, SPLIT_KINDS };

struct dealt {
    uint64_t rows, items, lots;
};

struct split {
    enum split_kind kind;
    size_t parts;   /* 2 for a holdout */
    double holdout; /* the chance that an item goes to the test set */
    const char *prefix;
    const char *group; /* NULL, or a pattern: items whose names give one match stay together */
    size_t seed;
    struct dealt *dealt; /* unless NULL, receives what each part was given */
};

/* Reads all the data before it replaces any file. It raises the process's limit on open files. */
int split_data(const struct split *split, char *const *paths, size_t count);

#endif
