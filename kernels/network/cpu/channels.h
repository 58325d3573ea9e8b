/*
 * The passes of batch normalisation, over a grid whose columns are channels. The caller owns
 * every array.
 */
#ifndef NETWORK_CPU_CHANNELS_H
#define NETWORK_CPU_CHANNELS_H

#include "kernels/common/simd.h"

/* For each channel, adds `a` to its sum, and `a` times `b` to its products. */
void add_channel_sums(double *sums, double *products, const float *a, const float *b,
                      struct grid grid);

/* For each channel: (value - centre) * gain + offset. */
struct channel_map {
    float *centre, *gain, *offset;
};

void channels_map(float *to, const float *from, struct channel_map map, struct grid grid);
/* The same, plus `other` times its own gain. */
void channels_mix(float *to, const float *from, struct channel_map map, const float *other,
                  const float *other_gain, struct grid grid);

#endif
