/*
 * Finds the smoothing parameters under which held-out text is likeliest, by differential
 * evolution. The result does not depend on the number of threads. All pointers are borrowed.
 */
#ifndef LM_TUNE_H
#define LM_TUNE_H

#include "lm/smoothing.h"

struct tuning {
    size_t evaluations; /* 0 for a number that suits the parameters */
    size_t seed;
    size_t threads; /* 0 for all usable cores */
};

/* Starts from the parameters in `smoothing`, and replaces them with ones that are no worse. */
int tune(struct smoothing *smoothing, const struct counts *counts, const struct sentences *text,
         const struct tuning *tuning);

#endif
