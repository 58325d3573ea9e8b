/*
 * One run of nn-hat, as its three statistics share it. hat.c makes and frees all that is here.
 */
#ifndef HAT_STUDY_H
#define HAT_STUDY_H

#include "base/progress.h"
#include "hat/hat.h"

/* A pooled variance is a map of this many elements, which take samples in turn, and are merged. */
enum { POOLED_LANES = BLOCK_GRAIN };

struct study {
    const struct hat_options *options;
    struct source_options source_options;
    struct pool *pool;
    struct sources sources;
    struct estimator estimator;
    struct hat_backend *backend;
    struct bootstrap bootstrap; /* all zeros unless intervals are wanted */
    struct progress progress;
    struct arena arena;

    /* The figures at hand: those of the pool, or of one element or tau. */
    double *pair_counts, *pair_variances;
    struct tally *tallies;      /* for each pair, in one row */
    double *variances;          /* for each result */
    struct interval *intervals; /* likewise */
};

/* As sources_next(), with progress and warnings. Too few rows in all are a failure. */
int study_next_block(struct study *study, size_t least_rows);
/* The pair that has the fewest samples at hand. */
size_t study_scarcest_pair(const struct study *study);

int write_pooled(struct study *study, struct output *output);
int write_map(struct study *study, struct output *output, struct output *counts);
int write_allan(struct study *study, struct output *output);

#endif
