/*
 * One row's loss. The caller owns every array.
 */
#ifndef NETWORK_CPU_LOSS_H
#define NETWORK_CPU_LOSS_H

#include "kernels/network/objective.h"

/*
 * Fills `gradient` with the loss's, times `factor`. After a softmax, `*log_sum` is what to take
 * from the outputs to make them log posteriors; otherwise it is 0.
 */
struct score row_loss(const struct objective *objective, struct target target, const float *outputs,
                      float *gradient, float factor, float *log_sum);

#endif
