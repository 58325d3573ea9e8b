/*
 * One model from start to end: its texts read, its counts made, its parameters settled, and its
 * figures written. A study owns all that it reads and makes, and borrows the plan's paths.
 */
#ifndef LM_STUDY_H
#define LM_STUDY_H

#include "lm/tune.h"

struct plan {
    const char *train, *valid, *test; /* the last two may be NULL */
    struct smoothing smoothing;
    bool parameters_given; /* or else they are estimated from the counts */
    struct tuning tuning;  /* where there is a `valid` */
};

struct study {
    struct names vocabulary;
    struct sentences valid, test; /* empty, where the plan has none */
    struct counts counts;
    struct smoothing smoothing;
};

/* Free the study even on failure. */
int study_make(struct study *study, const struct plan *plan);
/* Lines of key<tab>value. */
void study_report(FILE *stream, const struct study *study);
void study_free(struct study *study);

#endif
