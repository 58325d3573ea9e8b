/*
 * Chooses a split's part for each item as it comes, knowing only the items before it. What is dealt
 * is a *lot*: an item, or with a pattern, all the items whose names give one match.
 *
 * A dealer borrows its split, and owns the rest. One that is all zeros may be freed.
 */
#ifndef TENSOR_DEAL_H
#define TENSOR_DEAL_H

#include <regex.h>
#include <stdbool.h>

#include "base/names.h"
#include "tensor/split.h"

enum { PART_TRAIN, PART_TEST }; /* of a holdout */

struct dealer {
    const struct split *split;
    struct dealt all, parts[MOST_PARTS];
    size_t hand[MOST_PARTS], hand_size; /* the parts that may get the next lot */

    uint64_t *class_items; /* of folds: for no class and then each class, a count a fold */
    size_t class_items_size, class_items_capacity;

    bool grouped;
    regex_t pattern;
    struct names groups;
    int32_t *group_parts;
    size_t group_capacity;
};

/* Refuses a bad pattern. Free the dealer even on failure. */
int dealer_create(struct dealer *dealer, const struct split *split);
/* The part for the next item, or -1. `name` may be NULL, and `label`, of its first row, -1. */
int32_t dealer_choose(struct dealer *dealer, const char *name, int32_t label);
/* Shards are balanced by rows, which are known only as they pass. */
void dealer_count_rows(struct dealer *dealer, size_t part, size_t rows);
/* Once all is dealt: fails if a part that needs items has none. */
int dealer_check(const struct dealer *dealer);
void dealer_free(struct dealer *dealer);

#endif
