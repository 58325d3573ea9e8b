/* The timelines of a model that takes whole items: one for each rate of rows among its stages. */
#include "backend/cuda/network.h"

struct device_timeline *timeline_at_rate(struct backend *backend, size_t frames_a_row)
{
    const struct backend_setup *setup = &backend->setup;
    if (!backend->timelines)
        return NULL;
    for (size_t i = 0; i < backend->timeline_count; i++)
        if (backend->timelines[i].frames_a_row == frames_a_row)
            return &backend->timelines[i];
    size_t items = smaller(setup->batch / larger(setup->shortest_item, 1) + 1, setup->batch);
    size_t rows = frames_a_row == WHOLE_ITEM ? items : setup->batch / frames_a_row + items;
    struct device_timeline *line = &backend->timelines[backend->timeline_count++];
    *line =
        (struct device_timeline){frames_a_row, smaller(rows, setup->batch), .most_items = items};
    return line;
}

struct queue queue_of(const struct backend *backend, const struct node *node, size_t place)
{
    const struct device_timeline *line = node->timeline;
    struct queue queue = backend->queue;
    queue.rows = line ? line->rows : queue.rows;
    queue.most_items = line ? line->most_items : 0;
    if (backend->steps)
        queue.step = (line ? line->steps : backend->steps) + place;
    if (backend->steps && line)
        queue.timeline =
            (struct timeline){backend->steps + place, line->items + place * (line->most_items + 1)};
    return queue;
}

size_t output_rows(const struct backend *backend, const struct step *step)
{
    const struct device_timeline *line = nodes_end(backend)[-1].timeline;
    if (!line || line->frames_a_row == WHOLE_ITEM)
        return step->count;
    const struct slot *slot = &backend->slots[step->slot];
    size_t rows = 0;
    for (uint32_t i = 0; i < step->count; i++) {
        struct item item = slot->items[step_example(step, i, slot->item_count)];
        rows += divide_up(item_length(backend->setup.augmentation, step, item_key(step, i), item),
                          line->frames_a_row);
    }
    return rows;
}
