/*
 * A beam search of CTC's paths, held to a lexicon. Hypotheses that have the same future are merged,
 * and the words of those that are dropped are forgotten, so an item may be of any length.
 *
 * The caller sets the first group of fields, and zeroes the rest, which the search owns.
 */
#ifndef DECODE_BEAM_H
#define DECODE_BEAM_H

#include "decode/lexicon.h"
#include "decode/symbols.h"

struct hypotheses {
    struct hypothesis *at;
    size_t count, capacity;
};

struct beam {
    const struct lexicon *lexicon;
    size_t width;
    double lm_weight, penalty;

    uint64_t rows;
    struct hypotheses kept, next;
    double best;     /* among the next */
    uint32_t *slots; /* a hash table of the next, from 1 */
    size_t slot_capacity;
    struct word_link *links;
    size_t link_count, link_capacity, live_links;
};

/* Takes a row's log probabilities, by the model's columns. */
int beam_step(struct beam *beam, const float *log_probabilities);
/* After at least one row: gives the best words, as the language model numbers them, and starts
 * afresh. */
int beam_finish(struct beam *beam, struct symbols *words);
void beam_free(struct beam *beam);

#endif
