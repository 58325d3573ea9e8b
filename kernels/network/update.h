/*
 * The optimisers, one weight at a time.
 */
#ifndef NETWORK_UPDATE_H
#define NETWORK_UPDATE_H

#include "kernels/common/shared.h"

#define ADAM_SQUARE_MOMENTUM 0.999
#define ADAM_EPSILON 1e-8f

/* One step's settings. */
struct update {
    float rate, momentum, decay;
    float mean_gain, root_gain; /* AdamW's corrections for moments that began at zero */
    float epsilon;
};

SHARED float sgd_step(struct update update, float weight, float gradient, float *velocity)
{
    *velocity = update.momentum * *velocity + (gradient + update.decay * weight);
    return weight - update.rate * *velocity;
}

SHARED float adamw_step(struct update update, float weight, float gradient, float *mean,
                        float *square)
{
    *mean += (1 - update.momentum) * (gradient - *mean);
    *square += (float)(1 - ADAM_SQUARE_MOMENTUM) * (gradient * gradient - *square);
    float direction = quotient(*mean, square_root(*square) * update.root_gain + update.epsilon);
    return weight - update.rate * (update.mean_gain * direction + update.decay * weight);
}

/* What a gradient is multiplied by, so that its norm is at most `limit`. */
SHARED float clip_factor(double squared_norm, float limit)
{
    double norm = sqrt(squared_norm);
    return norm <= limit ? 1 : (float)(limit / norm);
}

#endif
