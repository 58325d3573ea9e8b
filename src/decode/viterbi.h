/*
 * The best path through a loop of left-to-right phones, found exactly, by passing tokens.
 *
 * A token remembers only where its phones ended, so memory grows by a link or a few each frame,
 * and not by a pointer for each state. The search borrows its grammar, and owns the rest.
 */
#ifndef DECODE_VITERBI_H
#define DECODE_VITERBI_H

#include "decode/phones.h"

struct grammar {
    const struct inventory *inventory;
    double penalty;       /* for each phone */
    const double *bigram; /* as bigram_estimate() gives it, or NULL */
    double bigram_weight;
};

struct viterbi {
    struct grammar grammar;
    uint64_t frames;
    struct token *tokens; /* the best in each state */
    struct token *exits;  /* the best to have finished each phone with the last frame */
    struct link *links;
    size_t link_count, link_capacity;
};

/* Free the search even on failure. */
int viterbi_create(struct viterbi *viterbi, const struct grammar *grammar);
/* Takes a frame's log likelihoods, by the model's columns. */
int viterbi_step(struct viterbi *viterbi, const double *likelihoods);
/* After at least one frame: replaces `string` with the best path's, and starts afresh. */
int viterbi_finish(struct viterbi *viterbi, struct symbols *string);
void viterbi_free(struct viterbi *viterbi);

#endif
