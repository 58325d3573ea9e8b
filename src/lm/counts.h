/*
 * The n-grams of a text, as a trie in sorted arrays. They do not depend on the smoothing's
 * parameters, so one count serves any number of models.
 *
 * Counts own their arrays, and keep nothing of the text.
 */
#ifndef LM_COUNTS_H
#define LM_COUNTS_H

#include "base/memory.h"
#include "lm/sentences.h"

/* Counts fall into classes: 1, 2, and 3 or more. */
enum { MOST_ORDER = 10, COUNT_CLASSES = 3 };

enum count_kind {
    COUNT_OCCURRENCES,
    COUNT_PREDECESSORS, /* below the top order: how many different words came before it */
};

struct gram {
    uint32_t context, suffix; /* in the level below: without its last word, without its first */
    uint32_t word;            /* the last */
    uint32_t count;
};

/* The grams that extend one context by a word. */
struct followers {
    uint32_t total;                   /* of their counts */
    uint32_t in_class[COUNT_CLASSES]; /* how many of them */
};

struct level {
    size_t size;
    struct gram *grams;          /* by context, then word; a unigram's place is its word */
    struct followers *followers; /* of each gram; NULL at the top level */
    uint32_t *first_follower;    /* in the level above, with one more entry for the end */
};

struct counts {
    size_t order;
    struct level level[MOST_ORDER + 1]; /* by length: level 0 holds only the empty context */
    struct arena arena;
};

/* All that one order knows about a word in its context. */
struct evidence {
    uint32_t count;
    struct followers context;
};

/* The grams that end at the last word, by length. It starts as all zeros. */
struct history {
    size_t longest;
    uint32_t gram[MOST_ORDER + 1];
};

/* Free the counts even on failure. <s> is never predicted, so its own count is 0. */
int counts_make(struct counts *counts, const struct sentences *text, size_t vocabulary_size,
                size_t order, enum count_kind kind);
void counts_free(struct counts *counts);

/*
 * Moves the history past `token`, and gives its evidence from unigrams upward. Returns for how
 * many orders there is any: 0 for <s>, and for a word that was never counted.
 */
size_t counts_advance(const struct counts *counts, struct history *history, uint32_t token,
                      struct evidence evidence[MOST_ORDER]);

/* How many words a model predicts: all but <s>. */
static inline size_t counts_outcomes(const struct counts *counts)
{
    return counts->level[1].size - 1;
}

#endif
