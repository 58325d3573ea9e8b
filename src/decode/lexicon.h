/*
 * A language model's words, spelt in a ctc model's units, as a tree.
 *
 * A lexicon starts as all zeros, and owns what it holds. Free it even on failure.
 */
#ifndef DECODE_LEXICON_H
#define DECODE_LEXICON_H

#include "lm/backoff.h"
#include "model/model.h"

/* Where the model has a unit for the space, a word leads to the second, and a space to the root. */
enum { ROOT, BEFORE_SPACE };

struct letter {
    int32_t column;          /* the unit that leads here */
    int32_t word;            /* that ends here, or -1 */
    uint32_t child, sibling; /* 0 for none */
    float lookahead;         /* the log probability of the likeliest word below, with no context */
};

struct lexicon {
    struct backoff_model lm;
    int32_t blank, space; /* columns; the second is -1 where there is none */
    struct letter *letters;
    size_t count, capacity;
};

/* Warns of the words that the model cannot spell. Errors name the file. */
int lexicon_read(struct lexicon *lexicon, const char *path, const struct model *model);
void lexicon_free(struct lexicon *lexicon);

bool has_word_units(const struct schema *schema);

#endif
