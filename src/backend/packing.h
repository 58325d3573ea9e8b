/*
 * From the loop's steps, which count rows, to steps of whole items. A block's items lie end to end
 * in the order of the shuffle, and a step takes those that begin among its share of their rows.
 *
 * An item order starts as all zeros, borrows its items, and owns the rest.
 */
#ifndef BACKEND_PACKING_H
#define BACKEND_PACKING_H

#include "model/backend.h"

struct item_order {
    const struct item *items;
    size_t count, capacity;
    struct item_sums *before; /* each place in the order, and the end */
    struct step ordered_for;
    bool ordered;
};

struct item_sums {
    uint64_t rows, answers;
};

int item_order_load(struct item_order *order, const struct item *items, size_t count);
/* `*step` has some of a block's `rows`, and is left with that share of its items, if any. */
struct item_sums item_order_cut(struct item_order *order, struct step *step, size_t rows);
void item_order_free(struct item_order *order);

static inline struct item_sums item_order_total(const struct item_order *order)
{
    return order->before[order->count];
}

#endif
