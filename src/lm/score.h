/*
 * The perplexity of a text: over its words and the end of each sentence, with unknown words
 * counted apart. Nothing here is kept or allocated.
 */
#ifndef LM_SCORE_H
#define LM_SCORE_H

#include "lm/smoothing.h"

struct score {
    double perplexity;
    size_t unknown_words;
};

struct score score_text(const struct sentences *text, const struct counts *counts,
                        const struct smoothing *smoothing);

#endif
