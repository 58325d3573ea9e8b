/*
 * An evaluation as text: tab-separated, or JSON. The caller owns everything.
 */
#ifndef EVAL_REPORT_H
#define EVAL_REPORT_H

#include "eval/figures.h"

void report_figures(FILE *stream, const struct figures *figures);
/* A row for each true class, and a column for each that the model can predict. */
void report_confusion(FILE *stream, const struct tally *tally);
/* The figures, and the confusion matrix of `tally` unless that is NULL. */
int report_json(FILE *stream, const struct figures *figures, const struct tally *tally);

#endif
