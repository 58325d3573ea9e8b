/*
 * A model's classes seen as the states of phones, and strings of phones.
 *
 * Where the labels were cut into states, PHONE_K is state K of PHONE. Otherwise each class is a
 * phone of one state. An inventory and a string start as all zeros, and own what they hold.
 */
#ifndef EVAL_PHONES_H
#define EVAL_PHONES_H

#include "model/model.h"

struct phone_state {
    int32_t phone, column;
    uint64_t number;
};

struct inventory {
    bool has_states;
    struct names phones;        /* the model's, and then any others that labels have named */
    size_t phone_count;         /* of the model's */
    struct phone_state *states; /* phone by phone, and from left to right */
    size_t state_count;
};

struct spoken_phone {
    int32_t phone;
    uint64_t start, end; /* in frames; known only for a phone that was recognised */
};

struct phone_string {
    struct spoken_phone *spoken;
    size_t count, capacity;
    uint64_t last_state; /* of the labels that it was made from */
};

struct edits {
    uint64_t substitutions, deletions, insertions;
};

/* Free the inventory even on failure. */
int inventory_create(struct inventory *inventory, const struct model *model);
void inventory_free(struct inventory *inventory);

int phone_string_add(struct phone_string *string, struct spoken_phone spoken);
/* Adds a labelled frame. It begins a phone if the phone changes, or the states start over. */
int phone_string_follow(struct phone_string *string, struct inventory *inventory,
                        const char *class);
void phone_string_remove(struct phone_string *string, int32_t phone);
/* Adds to `total` the fewest edits that turn `reference` into `guess`. */
int phone_string_compare(const struct phone_string *reference, const struct phone_string *guess,
                         struct edits *total);
void phone_string_free(struct phone_string *string);

static inline uint64_t edit_count(struct edits edits)
{
    return edits.substitutions + edits.deletions + edits.insertions;
}

#endif
