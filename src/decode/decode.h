/*
 * Recognition: each item's best string of words or phones, or the error rates of them all. An item
 * is sent on before more input is waited for. The caller owns everything.
 */
#ifndef DECODE_DECODE_H
#define DECODE_DECODE_H

#include "base/options.h"
#include "base/output.h"
#include "eval/inference.h"

enum { MOST_BEAM = 100000 };

struct decoding {
    bool times, score;
    const char *textgrid;      /* a folder, or NULL */
    struct option_list ignore; /* words or phones to leave out of the result */
    double frame_shift;        /* in milliseconds; 0 for the model's */
    double penalty;

    /* For a ctc model. */
    bool align;
    const char *lm; /* the path of an ARPA file, or NULL */
    double lm_weight;
    size_t beam;

    /* For a model of labelled frames. */
    double prior_weight, bigram_weight;
    const char *bigram; /* the path of labelled data, or NULL */
};

int decode_ctc(const struct decoding *settings, struct inference *inference, struct output *output);
int decode_states(const struct decoding *settings, struct inference *inference,
                  struct output *output);

#endif
