#include "eval/phones.h"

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

int phone_string_add(struct phone_string *string, struct spoken_phone spoken)
{
    if (RESERVE(string->spoken, string->capacity, string->count + 1) < 0)
        return -1;
    string->spoken[string->count++] = spoken;
    return 0;
}

int phone_string_follow(struct phone_string *string, struct inventory *inventory, const char *class)
{
    struct phone_state state;
    if (parse_state(inventory, class, &state) < 0)
        return -1;
    bool goes_on = string->count && string->spoken[string->count - 1].phone == state.phone &&
                   string->last_state <= state.number;
    string->last_state = state.number;
    return goes_on ? 0 : phone_string_add(string, (struct spoken_phone){.phone = state.phone});
}

void phone_string_remove(struct phone_string *string, int32_t phone)
{
    size_t kept = 0;
    for (size_t i = 0; i < string->count; i++)
        if (string->spoken[i].phone != phone)
            string->spoken[kept++] = string->spoken[i];
    string->count = kept;
}

static struct edits cheaper(struct edits one, struct edits other)
{
    return edit_count(other) < edit_count(one) ? other : one;
}

/* Levenshtein's table, a row at a time. Each cell carries its own counts, so none is traced back.
 */
int phone_string_compare(const struct phone_string *reference, const struct phone_string *guess,
                         struct edits *total)
{
    struct edits *row = allocate(guess->count + 1, sizeof *row);
    if (!row)
        return -1;
    for (size_t j = 0; j <= guess->count; j++)
        row[j].insertions = j;
    for (size_t i = 0; i < reference->count; i++) {
        struct edits diagonal = row[0];
        row[0].deletions++;
        for (size_t j = 0; j < guess->count; j++) {
            struct edits matched = diagonal, deleted = row[j + 1], inserted = row[j];
            matched.substitutions += reference->spoken[i].phone != guess->spoken[j].phone;
            deleted.deletions++;
            inserted.insertions++;
            diagonal = row[j + 1];
            row[j + 1] = cheaper(matched, cheaper(deleted, inserted));
        }
    }
    total->substitutions += row[guess->count].substitutions;
    total->deletions += row[guess->count].deletions;
    total->insertions += row[guess->count].insertions;
    free(row);
    return 0;
}

void phone_string_free(struct phone_string *string)
{
    free(string->spoken);
}
