#include "backend/packing.h"

#include <stdlib.h>

int item_order_load(struct item_order *order, const struct item *items, size_t count)
{
    order->items = items;
    order->count = count;
    order->ordered = false;
    return RESERVE(order->before, order->capacity, count + 1);
}

static void put_in_order(struct item_order *order, struct step step)
{
    const struct step *last = &order->ordered_for;
    if (order->ordered && last->training == step.training && last->order_key == step.order_key)
        return;
    step.first = 0;
    order->ordered = true;
    order->ordered_for = step;
    struct item_sums sums = order->before[0] = (struct item_sums){0};
    for (size_t i = 0; i < order->count; i++) {
        struct item item = order->items[step_example(&step, i, order->count)];
        sums = (struct item_sums){sums.rows + item.length, sums.answers + item.answers};
        order->before[i + 1] = sums;
    }
}

/* How many items begin before the share `row / rows` of them all. */
static size_t items_before(const struct item_order *order, size_t row, size_t rows)
{
    size_t low = 0, high = order->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (order->before[middle].rows * rows < row * item_order_total(order).rows)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct item_sums item_order_cut(struct item_order *order, struct step *step, size_t rows)
{
    put_in_order(order, *step);
    size_t end = items_before(order, step->first + step->count, rows);
    step->first = items_before(order, step->first, rows);
    step->count = end - step->first;
    struct item_sums from = order->before[step->first], to = order->before[end];
    return (struct item_sums){to.rows - from.rows, to.answers - from.answers};
}

void item_order_free(struct item_order *order)
{
    free(order->before);
}
