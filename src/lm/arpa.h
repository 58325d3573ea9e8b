/*
 * A model in the ARPA back-off format, which decoders and other toolkits read.
 *
 * The conversion is exact: a gram that was counted is listed with its interpolated probability,
 * and a context's back-off weight is the share that it hands to the order below. All arguments
 * are borrowed.
 */
#ifndef LM_ARPA_H
#define LM_ARPA_H

#include "base/output.h"
#include "lm/smoothing.h"

/* Gzipped, where the output's name ends in .gz. The caller finishes the output. */
int arpa_write(struct output *output, const struct names *vocabulary, const struct counts *counts,
               const struct smoothing *smoothing);

#endif
