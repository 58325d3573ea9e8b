#include "kernels/network/cpu/pointwise.h"

#include "kernels/network/embedding.h"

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

VECTORISED void copy_adding_row(float *restrict to, const float *restrict values, struct grid grid,
                                const float *restrict row)
{
    for (size_t r = 0; r < grid.rows; r++, values += grid.stride, to += grid.columns)
        for (size_t i = 0; i < grid.columns; i++)
            to[i] = values[i] + row[i];
}

VECTORISED void add_rows_up(float *restrict sums, const float *restrict values, struct grid grid)
{
    for (size_t r = 0; r < grid.rows; r++, values += grid.stride)
        for (size_t i = 0; i < grid.columns; i++)
            sums[i] += values[i];
}

/*
 * Inlined once for each function, which is then a constant. A value and its slope share most work.
 */
SHARED void activate_as(enum nonlinearity function, float *restrict values, float *restrict slopes,
                        size_t count)
{
    if (!slopes) {
        for (size_t i = 0; i < count; i++)
            values[i] = activate(function, values[i]);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        slopes[i] = activation_slope(function, values[i]);
        values[i] = activate(function, values[i]);
    }
}

SHARED void drop(struct activation activation, uint32_t key, float *values, uint32_t place,
                 uint32_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] *= dropout_gain(activation, key, place++);
}

VECTORISED void activation_forward(struct activation activation, const struct step *step,
                                   float *values, float *slopes, size_t place, size_t count)
{
    slopes = slopes != values && step->training ? slopes + place : NULL;
    values += place;
    if (activation.function == ACTIVATION_RELU)
        activate_as(ACTIVATION_RELU, values, slopes, count);
    else if (activation.function == ACTIVATION_GELU)
        activate_as(ACTIVATION_GELU, values, slopes, count);
    else if (activation.function == ACTIVATION_SIGMOID)
        activate_as(ACTIVATION_SIGMOID, values, slopes, count);
    else if (activation.function == ACTIVATION_TANH)
        activate_as(ACTIVATION_TANH, values, slopes, count);
    if (has_dropout(activation, step))
        drop(activation, dropout_key(activation, step), values, place, count);
}

VECTORISED void activation_backward(struct activation activation, const struct step *step,
                                    float *restrict gradient, const float *restrict slopes,
                                    size_t place, size_t count)
{
    gradient += place;
    slopes += place;
    if (needs_preactivation(activation))
        for (size_t i = 0; i < count; i++)
            gradient[i] *= slopes[i];
    else if (activation.function == ACTIVATION_RELU)
        for (size_t i = 0; i < count; i++)
            gradient[i] *= activation_slope(ACTIVATION_RELU, slopes[i]);
    if (has_dropout(activation, step))
        drop(activation, dropout_key(activation, step), gradient, place, count);
}

SHARED void update_run(struct update update, struct optimizer_state state, size_t first,
                       size_t count, const float *restrict gradient, float factor)
{
    float *restrict weights = state.weights + first, *restrict means = state.means + first;
    if (!state.squares) {
        for (size_t i = 0; i < count; i++)
            weights[i] = sgd_step(update, weights[i], factor * gradient[i], &means[i]);
        return;
    }
    float *restrict squares = state.squares + first;
    for (size_t i = 0; i < count; i++)
        weights[i] = adamw_step(update, weights[i], factor * gradient[i], &means[i], &squares[i]);
}

/* A patch's rows are too short for the hardware to see them coming. The next lies below. */
VECTORISED void update_weights(struct update update, struct optimizer_state state, struct grid grid,
                               const float *gradient, size_t gradient_stride, float factor)
{
    enum { ROWS_AHEAD = 3, AT_ONCE = 4 * LANES };
    for (size_t r = 0; r < grid.rows; r++, gradient += gradient_stride) {
        size_t done = 0;
        for (; grid.rows > 1 && done + AT_ONCE <= grid.columns; done += AT_ONCE) {
            for (size_t i = 0; i < AT_ONCE; i += LANES) {
                size_t ahead = (r + ROWS_AHEAD) * grid.stride + done + i;
                __builtin_prefetch(state.weights + ahead, 0, TO_SECOND_CACHE);
                __builtin_prefetch(state.means + ahead, 0, TO_SECOND_CACHE);
                if (state.squares)
                    __builtin_prefetch(state.squares + ahead, 0, TO_SECOND_CACHE);
            }
            update_run(update, state, r * grid.stride + done, AT_ONCE, gradient + done, factor);
        }
        update_run(update, state, r * grid.stride + done, grid.columns - done, gradient + done,
                   factor);
    }
}

VECTORISED void update_used_weights(struct update update, struct optimizer_state state,
                                    struct grid grid, const float *gradient, size_t gradient_stride,
                                    float factor)
{
    for (size_t r = 0; r < grid.rows; r++, gradient += gradient_stride) {
        for (size_t first = 0; first < grid.columns; first += EMBEDDING_PIECE) {
            int used = 0;
            for (size_t i = 0; i < EMBEDDING_PIECE; i++)
                used |= gradient[first + i] != 0;
            if (used)
                update_run(update, state, r * grid.stride + first, EMBEDDING_PIECE,
                           gradient + first, factor);
        }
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
