/*
 * A model's classes seen as the states of phones, and strings of phones.
 *
 * Where the labels were cut into states, PHONE_K is state K of PHONE. Otherwise each class is a
 * phone of one state. An inventory and a string start as all zeros, and own what they hold.
 */
#ifndef DECODE_PHONES_H
#define DECODE_PHONES_H

#include "decode/symbols.h"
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

/* The phones of labelled frames. */
struct phone_string {
    struct symbols phones;
    uint64_t last_state;
};

/* Free the inventory even on failure. */
int inventory_create(struct inventory *inventory, const struct model *model);
void inventory_free(struct inventory *inventory);

/* Adds a labelled frame. It begins a phone if the phone changes, or the states start over. */
int phone_string_follow(struct phone_string *string, struct inventory *inventory,
                        const char *class);

#endif
