/*
 * A model's layers as a table, with their shapes and weights. Everything is borrowed.
 */
#ifndef EVAL_SUMMARY_H
#define EVAL_SUMMARY_H

#include "model/model.h"

/* Each line is a key, a tab and aligned columns: `table` for the heading, and then `layer`. */
void summary_print(FILE *stream, const struct model *model);

#endif
