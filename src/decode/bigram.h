/*
 * How likely each phone is after each other, estimated from the labels of a data set.
 */
#ifndef DECODE_BIGRAM_H
#define DECODE_BIGRAM_H

#include "decode/phones.h"

enum { MOST_BIGRAM_PHONES = 4096 };

/*
 * A square of log probabilities, which the caller frees; NULL on failure. There is a row for each
 * phone that comes first, and a last row and column for the start and end of an item.
 */
double *bigram_estimate(struct inventory *inventory, const struct model *model, const char *path);

#endif
