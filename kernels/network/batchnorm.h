/*
 * Batch normalisation's arithmetic for one channel, from the sums that a back end has gathered.
 */
#ifndef NETWORK_BATCHNORM_H
#define NETWORK_BATCHNORM_H

#include "kernels/common/shared.h"

#define BATCHNORM_EPSILON 1e-5

struct spread {
    float mean, variance;
};

SHARED struct spread spread_of(double sum, double squares, double count)
{
    double mean = sum / count, variance = squares / count - mean * mean;
    struct spread spread = {(float)mean, (float)(variance < 0 ? 0 : variance)};
    return spread;
}

SHARED float inverse_deviation(float variance)
{
    return (float)(1 / sqrt(variance + BATCHNORM_EPSILON));
}

SHARED void follow_spread(float *mean, float *variance, struct spread batch, float rate)
{
    *mean += rate * (batch.mean - *mean);
    *variance += rate * (batch.variance - *variance);
}

/*
 * With y = (x - mean) * inverse * weight + bias, and g the gradient of y, the gradient of x is
 * g * inverse * weight + (x - mean) * gain + offset.
 */
struct batchnorm_gradient {
    float weight, bias, gain, offset;
};

SHARED struct batchnorm_gradient batchnorm_gradient_of(double sum_g, double sum_gx, double count,
                                                       float mean, float inverse, float weight)
{
    double of_weight = (sum_gx - mean * sum_g) * inverse, share = -inverse * weight / count;
    struct batchnorm_gradient gradient = {(float)of_weight, (float)sum_g,
                                          (float)(share * inverse * of_weight),
                                          (float)(share * sum_g)};
    return gradient;
}

#endif
