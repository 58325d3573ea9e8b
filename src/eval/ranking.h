/*
 * How well a score ranks one class above another: the ROC and precision-recall curves, and the
 * figures that sum them up. Equal scores pass a threshold together, as in scikit-learn.
 *
 * A ranking starts as all zeros, and owns its scores.
 */
#ifndef EVAL_RANKING_H
#define EVAL_RANKING_H

#include <stdbool.h>
#include <stddef.h>

/* Past this many scores, a ranking warns and gives up, so that memory has a bound. */
enum { MOST_RANKED = 100 * 1000 * 1000 };

struct score_list {
    float *score;
    size_t count, capacity;
};

struct ranking {
    struct score_list positives, negatives;
    bool overflowed;
};

/* A point of the curves: how many of each class score at or above a threshold. */
struct cutoff {
    float threshold;
    size_t true_positives, false_positives;
};

/* Each is NaN where a class that it needs is absent. */
struct ranking_figures {
    double auc, average_precision, best_f1;
    struct cutoff best; /* the lowest that gives best_f1 */
};

int ranking_add(struct ranking *ranking, float score, bool positive);
/* Call it once, after the last score and before what follows. */
void ranking_sort(struct ranking *ranking);
/* Lowers a cutoff, which starts as all zeros, to the next score. False if there is none. */
bool ranking_next(const struct ranking *ranking, struct cutoff *cutoff);
struct ranking_figures ranking_figures(const struct ranking *ranking);
void ranking_free(struct ranking *ranking);

static inline double cutoff_precision(struct cutoff cutoff)
{
    return (double)cutoff.true_positives / (double)(cutoff.true_positives + cutoff.false_positives);
}

#endif
