#include "plan/workspace.h"

#include <stdlib.h>

enum { ALIGNMENT = 128 }; /* in values: 256 bytes at the least, as cuBLASLt assumes */

/* Memory that arrays take turns in. It is as large as the largest of them. */
struct slot {
    size_t size, last_use, offset;
};

static size_t misfit(const struct slot *slot, const struct array *array)
{
    return larger(slot->size, array->size) - smaller(slot->size, array->size);
}

/* The free one that is nearest in size, or else `end`. */
static struct slot *find_slot(struct slot *slots, struct slot *end, const struct array *array)
{
    struct slot *best = end;
    for (struct slot *slot = slots; slot < end; slot++)
        if (slot->last_use < array->first_use &&
            (best == end || misfit(slot, array) < misfit(best, array)))
            best = slot;
    return best;
}

int workspace_lay_out(struct plan *plan)
{
    struct slot *slots = allocate(plan->array_count, sizeof *slots), *end = slots;
    if (!slots)
        return -1;
    /* Until every slot's size is known, an array's offset holds its slot's number. */
    for (struct array *array = plan->arrays; array < plan->arrays + plan->array_count; array++) {
        struct slot *slot = find_slot(slots, end, array);
        end += slot == end;
        *slot = (struct slot){larger(slot->size, array->size), .last_use = array->last_use};
        array->offset = (size_t)(slot - slots);
    }
    for (struct slot *slot = slots; slot < end; slot++) {
        slot->offset = plan->workspace;
        plan->workspace += round_up(slot->size, ALIGNMENT);
    }
    for (size_t i = 0; i < plan->array_count; i++)
        plan->arrays[i].offset = slots[plan->arrays[i].offset].offset;
    free(slots);
    return 0;
}
