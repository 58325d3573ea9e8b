/*
 * Connectionist temporal classification (Graves et al., 2006) for one item. The caller owns every
 * array.
 */
#ifndef NETWORK_CPU_CTC_H
#define NETWORK_CPU_CTC_H

#include "kernels/network/sequences.h"

struct ctc_item {
    const float *log_probabilities; /* a row of `columns` for each of `rows` */
    size_t rows, columns;
    const struct example *units; /* whose labels are the transcript, which the rows can spell */
    size_t unit_count;
    int32_t blank;
};

/*
 * Minus the log probability of the transcript. Unless `gradient` is NULL, each column's share of
 * the paths, times `factor`, is taken from it. `scratch` has room for the ctc_lattice().
 */
double ctc_loss(const struct ctc_item *item, double *scratch, float *gradient, float factor);

#endif
