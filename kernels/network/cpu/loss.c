#include "kernels/network/cpu/loss.h"

#include "kernels/network/activation.h"
#include "kernels/network/cpu/pointwise.h"

SHARED float sum_of(const float *values, size_t count)
{
    float lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane];
    for (; i < count; i++)
        sum += values[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* The first of the largest. */
SHARED int32_t best_of(const float *values, int32_t count)
{
    int32_t best = 0;
    float most = values[0];
    for (int32_t i = 1; i < count; i++) {
        best = values[i] > most ? i : best;
        most = values[i] > most ? values[i] : most;
    }
    return best;
}

SHARED float cross_entropy(struct target target, const float *restrict outputs, size_t count,
                           float most, float *restrict gradient, float factor, float *log_sum)
{
    for (size_t i = 0; i < count; i++)
        gradient[i] = exponential(outputs[i] - most);
    float sum = sum_of(gradient, count), share = 1 / sum, margin = target.own - target.rest;
    *log_sum = most + logf(sum);
    for (size_t i = 0; i < count; i++)
        gradient[i] = (gradient[i] * share - target.rest) * factor;
    if (target.label < 0)
        return 0;
    gradient[target.label] -= margin * factor;
    float loss = margin * (logf(sum) + (most - outputs[target.label]));
    if (target.rest > 0)
        loss += target.rest * ((float)count * *log_sum - sum_of(outputs, count));
    return loss;
}

SHARED float squared_error(struct target target, const float *restrict outputs, int32_t count,
                           float *restrict gradient, float factor)
{
    for (int32_t i = 0; i < count; i++)
        gradient[i] = outputs[i] - target_at(target, i);
    float loss = (float)(sum_of_squares(gradient, (size_t)count) / count);
    for (int32_t i = 0; i < count; i++)
        gradient[i] *= 2 * factor / (float)count;
    return loss;
}

VECTORISED struct score row_loss(const struct objective *objective, struct target target,
                                 const float *outputs, float *gradient, float factor,
                                 float *log_sum)
{
    int32_t count = (int32_t)objective->outputs, best = best_of(outputs, count);
    factor *= target.weight;
    *log_sum = 0;
    float loss = objective->softmax ? cross_entropy(target, outputs, objective->outputs,
                                                    outputs[best], gradient, factor, log_sum)
                                    : squared_error(target, outputs, count, gradient, factor);
    return (struct score){target.weight * loss, (float)(best == target.label)};
}
