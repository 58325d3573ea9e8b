/*
 * The ROC and precision-recall curves, side by side, in the format that their path names. The
 * caller owns everything.
 */
#ifndef PLOT_ROC_H
#define PLOT_ROC_H

#include "eval/ranking.h"

/* The ranking is sorted, and `positive` names its positive class. Fails unless it has both. */
int roc_draw(const char *path, const struct ranking *ranking, const char *positive);

#endif
