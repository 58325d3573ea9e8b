/*
 * Phone recognition: each item's best string of phones, or the error rate of them all. An item is
 * sent on before more input is waited for. The caller owns everything.
 */
#ifndef EVAL_DECODE_H
#define EVAL_DECODE_H

#include "base/options.h"
#include "base/output.h"
#include "eval/inference.h"

struct decoding {
    bool times, score;
    double penalty, prior_weight, bigram_weight;
    const char *bigram;        /* the path of labelled data, or NULL */
    struct option_list ignore; /* phones to leave out of the result */
    double frame_shift;        /* in milliseconds; 0 for the model's */
};

int decode(const struct decoding *settings, struct inference *inference, struct output *output);

#endif
