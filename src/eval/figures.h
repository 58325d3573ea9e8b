/*
 * A model's figures of merit, by key, and the thresholds that a script may set on them.
 *
 * Figures start as all zeros, and own their keys. A threshold borrows its text.
 */
#ifndef EVAL_FIGURES_H
#define EVAL_FIGURES_H

#include "eval/importance.h"
#include "eval/tally.h"

struct figure {
    double value; /* NaN where the data leaves it undefined */
    bool shown;
};

struct figures {
    struct names keys;
    struct figure *figure;
    size_t capacity;
    bool failed;
};

struct threshold {
    const char *text; /* KEY=X */
    bool is_most;
};

/* The figures that are wanted beside the usual few. */
struct figure_request {
    size_t top;   /* 0 for none */
    bool details; /* of each class or target */
    const struct threshold *thresholds;
    size_t threshold_count;
};

/*
 * Replaces any earlier figures. An empty tally gives the keys alone, and `importance` may be NULL.
 * Fails on a bad threshold.
 */
int figures_work_out(struct figures *figures, const struct tally *tally,
                     const struct importance *importance, const struct figure_request *request);
/* Fails with STATUS_THRESHOLD, naming the first that was missed. An undefined figure misses. */
int figures_meet(const struct figures *figures, const struct figure_request *request);
void figures_free(struct figures *figures);

#endif
