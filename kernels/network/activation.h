/*
 * The residual sum, nonlinearity and dropout that are applied to each value as a stage makes it.
 * The functions have no branches and call no library, so that loops over them vectorise.
 */
#ifndef NETWORK_ACTIVATION_H
#define NETWORK_ACTIVATION_H

#include "kernels/network/step.h"

enum nonlinearity {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_GELU,
    ACTIVATION_SIGMOID,
    ACTIVATION_TANH
};

/* Whether another value is added, and if so, before the rest or after it. */
enum sum { SUM_NONE, SUM_FIRST, SUM_LAST };

struct activation {
    enum sum sum;
    enum nonlinearity function;
    uint32_t drop_below; /* the chance of dropping a value, in 2^-32ths */
    float keep_gain;
    uint32_t salt; /* tells this stage's masks from the others' */
};

/* Within 2 ulp for x in [-87, 87], outside which it stays at its value there. A GPU has its own. */
SHARED float exponential(float x)
{
#ifdef __CUDA_ARCH__
    return __expf(x);
#else
    x = x < -87 ? -87 : x;
    x = x > 87 ? 87 : x;
    /* Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the low bits. */
    float rounded = x * 1.44269504f + 0x1.8p23f, twos = rounded - 0x1.8p23f;
    float r = x - twos * 0.693359375f + twos * 2.12194440e-4f;
    float series = 1 / 120.0f + r * (1 / 720.0f + r * (1 / 5040.0f));
    series = 1 + r * (1 + r * (0.5f + r * (1 / 6.0f + r * (1 / 24.0f + r * series))));
    return series * float_of_bits((bits_of_float(rounded) + 127) << 23);
#endif
}

SHARED float sigmoid(float x)
{
    return quotient(1, 1 + exponential(-x));
}

SHARED float hyperbolic_tangent(float x)
{
    float square = x * x, near_zero = x + x * square * (-1 / 3.0f + square * (2 / 15.0f));
    float elsewhere = 2 * sigmoid(2 * x) - 1;
    return square < 0.01f ? near_zero : elsewhere;
}

/* The standard normal distribution, by Abramowitz and Stegun's 26.2.17: within 7.5e-8. */
SHARED float normal_density(float x)
{
    return 0.39894228f * exponential(-0.5f * x * x);
}

SHARED float normal_below(float x)
{
    float t = quotient(1, 1 + 0.2316419f * fabsf(x));
    float series = 1.781477937f + t * (-1.821255978f + t * 1.330274429f);
    float beyond = normal_density(x) * t * (0.319381530f + t * (-0.356563782f + t * series));
    return x < 0 ? beyond : 1 - beyond;
}

/* A NaN stays one, so that it reaches the loss and is noticed. */
SHARED float activate(enum nonlinearity function, float x)
{
    switch (function) {
    case ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case ACTIVATION_GELU:
        return x * normal_below(x);
    case ACTIVATION_SIGMOID:
        return sigmoid(x);
    case ACTIVATION_TANH:
        return hyperbolic_tangent(x);
    default:
        return x;
    }
}

SHARED float activation_slope(enum nonlinearity function, float x)
{
    switch (function) {
    case ACTIVATION_RELU:
        return x > 0 ? 1 : 0;
    case ACTIVATION_GELU:
        return normal_below(x) + x * normal_density(x);
    case ACTIVATION_SIGMOID:
        return sigmoid(x) * (1 - sigmoid(x));
    case ACTIVATION_TANH:
        return 1 - hyperbolic_tangent(x) * hyperbolic_tangent(x);
    default:
        return 1;
    }
}

SHARED int is_linear(struct activation activation)
{
    return activation.function == ACTIVATION_NONE && !activation.drop_below;
}

/* ReLU's slope can be read off its result instead, as long as nothing is added to that. */
SHARED int needs_preactivation(struct activation activation)
{
    return activation.function > (activation.sum == SUM_LAST ? ACTIVATION_NONE : ACTIVATION_RELU);
}

SHARED int has_dropout(struct activation activation, const struct step *step)
{
    return activation.drop_below && step->training;
}

SHARED uint32_t dropout_key(struct activation activation, const struct step *step)
{
    return noise(step->noise_key, ~activation.salt);
}

/* `place` counts the values of the whole batch, with no padding. */
SHARED float dropout_gain(struct activation activation, uint32_t key, uint32_t place)
{
    return noise(key, place) < activation.drop_below ? 0 : activation.keep_gain;
}

#endif
