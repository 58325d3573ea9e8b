#include "decode/phones.h"

#include <stdlib.h>
#include <string.h>

static int parse_state(struct inventory *inventory, const char *class, struct phone_state *state)
{
    *state = (struct phone_state){.number = 1};
    const char *end = inventory->has_states ? strrchr(class, '_') : strchr(class, '\0');
    if (inventory->has_states && (!end || !parse_whole(end + 1, &state->number)))
        return failure("the class '%s' is not a phone's state, such as a_1", class);
    char *name = strndup(class, end - class);
    state->phone = name ? names_add(&inventory->phones, name) : failure("out of memory");
    free(name);
    return state->phone < 0 ? -1 : 0;
}

/* Byte order will not do: it puts a_10 before a_2, and may put a_1_1 between two states of a. */
static int compare_states(const void *a, const void *b)
{
    const struct phone_state *one = a, *other = b;
    if (one->phone != other->phone)
        return one->phone < other->phone ? -1 : 1;
    return (one->number > other->number) - (one->number < other->number);
}

int inventory_create(struct inventory *inventory, const struct model *model)
{
    const char *states = meta_get(&model->schema.settings, "answer.states");
    *inventory = (struct inventory){
        .has_states = states && strcmp(states, "1") != 0,
        .states = allocate(model->classes.count, sizeof *inventory->states),
        .state_count = model->classes.count,
    };
    if (!inventory->states)
        return -1;
    for (size_t i = 0; i < inventory->state_count; i++) {
        if (parse_state(inventory, model->classes.name[i], &inventory->states[i]) < 0)
            return -1;
        inventory->states[i].column = (int32_t)i;
    }
    qsort(inventory->states, inventory->state_count, sizeof *inventory->states, compare_states);
    inventory->phone_count = inventory->phones.count;
    return 0;
}

void inventory_free(struct inventory *inventory)
{
    names_free(&inventory->phones);
    free(inventory->states);
}

int phone_string_follow(struct phone_string *string, struct inventory *inventory, const char *class)
{
    struct phone_state state;
    struct symbols *phones = &string->phones;
    if (parse_state(inventory, class, &state) < 0)
        return -1;
    bool goes_on = phones->count && phones->at[phones->count - 1].id == state.phone &&
                   string->last_state <= state.number;
    string->last_state = state.number;
    return goes_on ? 0 : symbols_add(phones, (struct symbol){.id = state.phone});
}
