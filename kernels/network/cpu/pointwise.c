#include "kernels/network/cpu/pointwise.h"

VECTORISED void add_rows(float *restrict sums, const float *first, const float *second,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = first[i] + second[i];
}

VECTORISED void add_to_rows(float *restrict values, struct grid grid, const float *restrict row)
{
    for (size_t r = 0; r < grid.rows; r++, values += grid.stride)
        for (size_t i = 0; i < grid.columns; i++)
            values[i] += row[i];
}

VECTORISED void add_rows_up(float *restrict sums, const float *restrict values, struct grid grid)
{
    for (size_t r = 0; r < grid.rows; r++, values += grid.stride)
        for (size_t i = 0; i < grid.columns; i++)
            sums[i] += values[i];
}

/* These two are inlined once for each activation, which is then a constant. */
SHARED void activate_as(enum activation activation, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = activate(activation, values[i]);
}

SHARED void slope_as(enum activation activation, float *restrict gradient,
                     const float *restrict before, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gradient[i] *= activation_slope(activation, before[i]);
}

SHARED void drop(struct tail tail, uint32_t key, float *values, uint32_t place, uint32_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] *= dropout_gain(tail, key, place++);
}

VECTORISED void tail_forward(struct tail tail, const struct step *step, float *values,
                             float *before, size_t place, size_t count)
{
    if (before != values)
        memcpy(before + place, values + place, count * sizeof *values);
    values += place;
    if (tail.activation == ACTIVATION_RELU)
        activate_as(ACTIVATION_RELU, values, count);
    else if (tail.activation == ACTIVATION_GELU)
        activate_as(ACTIVATION_GELU, values, count);
    else if (tail.activation == ACTIVATION_SIGMOID)
        activate_as(ACTIVATION_SIGMOID, values, count);
    else if (tail.activation == ACTIVATION_TANH)
        activate_as(ACTIVATION_TANH, values, count);
    if (tail_drops(tail, step))
        drop(tail, dropout_key(tail, step), values, place, count);
}

VECTORISED void tail_backward(struct tail tail, const struct step *step, float *gradient,
                              const float *before, size_t place, size_t count)
{
    gradient += place;
    before += place;
    if (tail.activation == ACTIVATION_RELU)
        slope_as(ACTIVATION_RELU, gradient, before, count);
    else if (tail.activation == ACTIVATION_GELU)
        slope_as(ACTIVATION_GELU, gradient, before, count);
    else if (tail.activation == ACTIVATION_SIGMOID)
        slope_as(ACTIVATION_SIGMOID, gradient, before, count);
    else if (tail.activation == ACTIVATION_TANH)
        slope_as(ACTIVATION_TANH, gradient, before, count);
    if (tail_drops(tail, step))
        drop(tail, dropout_key(tail, step), gradient, place, count);
}

VECTORISED void update_weights(struct update update, struct learners learners, struct grid grid,
                               const float *restrict gradient, size_t gradient_stride, float factor)
{
    for (size_t r = 0; r < grid.rows; r++, gradient += gradient_stride) {
        float *restrict weights = learners.weights + r * grid.stride;
        float *restrict means = learners.means + r * grid.stride;
        if (!learners.squares) {
            for (size_t i = 0; i < grid.columns; i++)
                weights[i] = sgd_step(update, weights[i], factor * gradient[i], &means[i]);
            continue;
        }
        float *restrict squares = learners.squares + r * grid.stride;
        for (size_t i = 0; i < grid.columns; i++)
            weights[i] =
                adamw_step(update, weights[i], factor * gradient[i], &means[i], &squares[i]);
    }
}

VECTORISED double sum_of_squares(const float *values, size_t count)
{
    double lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += (double)values[i + lane] * values[i + lane];
    for (; i < count; i++)
        sum += (double)values[i] * values[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}
