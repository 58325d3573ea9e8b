/*
 * A back-off model, read from an ARPA file, as an automaton. A state is the longest n-gram that
 * ends the words so far and can still be extended.
 *
 * A model starts as all zeros, and owns what it holds. Free it even on failure.
 */
#ifndef LM_BACKOFF_H
#define LM_BACKOFF_H

#include "base/names.h"

enum { EMPTY_CONTEXT = 0 };

struct backoff_model {
    struct names words;
    size_t order;
    struct ngram *ngrams; /* the first is the empty one */
    size_t count, capacity;
    uint32_t *slots; /* a hash table of their places, by context and last word */
    size_t slot_count;
};

/* Plain or gzipped. Errors name the file. */
int backoff_read(struct backoff_model *model, const char *path);
/* The natural logarithm of a word's probability in `*state`, which moves on past it. */
float backoff_advance(const struct backoff_model *model, uint32_t *state, int32_t word);
void backoff_free(struct backoff_model *model);

#endif
