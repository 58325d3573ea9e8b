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
SHARED void activate_as(enum nonlinearity function, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = activate(function, values[i]);
}

SHARED void slope_as(enum nonlinearity function, float *restrict gradient,
                     const float *restrict preactivation, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gradient[i] *= activation_slope(function, preactivation[i]);
}

SHARED void drop(struct activation activation, uint32_t key, float *values, uint32_t place,
                 uint32_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] *= dropout_gain(activation, key, place++);
}

VECTORISED void activation_forward(struct activation activation, const struct step *step,
                                   float *values, float *preactivation, size_t place, size_t count)
{
    if (preactivation != values)
        memcpy(preactivation + place, values + place, count * sizeof *values);
    values += place;
    if (activation.function == ACTIVATION_RELU)
        activate_as(ACTIVATION_RELU, values, count);
    else if (activation.function == ACTIVATION_GELU)
        activate_as(ACTIVATION_GELU, values, count);
    else if (activation.function == ACTIVATION_SIGMOID)
        activate_as(ACTIVATION_SIGMOID, values, count);
    else if (activation.function == ACTIVATION_TANH)
        activate_as(ACTIVATION_TANH, values, count);
    if (has_dropout(activation, step))
        drop(activation, dropout_key(activation, step), values, place, count);
}

VECTORISED void activation_backward(struct activation activation, const struct step *step,
                                    float *gradient, const float *preactivation, size_t place,
                                    size_t count)
{
    gradient += place;
    preactivation += place;
    if (activation.function == ACTIVATION_RELU)
        slope_as(ACTIVATION_RELU, gradient, preactivation, count);
    else if (activation.function == ACTIVATION_GELU)
        slope_as(ACTIVATION_GELU, gradient, preactivation, count);
    else if (activation.function == ACTIVATION_SIGMOID)
        slope_as(ACTIVATION_SIGMOID, gradient, preactivation, count);
    else if (activation.function == ACTIVATION_TANH)
        slope_as(ACTIVATION_TANH, gradient, preactivation, count);
    if (has_dropout(activation, step))
        drop(activation, dropout_key(activation, step), gradient, place, count);
}

VECTORISED void update_weights(struct update update, struct optimizer_state state, struct grid grid,
                               const float *restrict gradient, size_t gradient_stride, float factor)
{
    for (size_t r = 0; r < grid.rows; r++, gradient += gradient_stride) {
        float *restrict weights = state.weights + r * grid.stride;
        float *restrict means = state.means + r * grid.stride;
        if (!state.squares) {
            for (size_t i = 0; i < grid.columns; i++)
                weights[i] = sgd_step(update, weights[i], factor * gradient[i], &means[i]);
            continue;
        }
        float *restrict squares = state.squares + r * grid.stride;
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
