/*
 * Forced alignment: the likeliest of CTC's paths that spell a known transcript. The caller owns
 * everything.
 */
#ifndef DECODE_ALIGN_H
#define DECODE_ALIGN_H

#include "decode/symbols.h"

struct posteriors {
    const float *logarithms; /* a row of `columns` for each of `rows` */
    size_t rows, columns;
    int32_t blank;
};

/*
 * Gives each unit, whose id is a column, its start and end. 0 where the rows are too few, else 1.
 */
int align_units(const struct posteriors *posteriors, struct symbols *units);

#endif
