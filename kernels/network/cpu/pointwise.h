/*
 * Work on each value alone: biases, a stage's activation, and the optimisers. The caller owns every
 * array, and those of one call do not overlap unless it says so.
 */
#ifndef NETWORK_CPU_POINTWISE_H
#define NETWORK_CPU_POINTWISE_H

#include "kernels/common/simd.h"
#include "kernels/network/activation.h"

void add_rows(float *sums, const float *first, const float *second, size_t count);
void add_to_rows(float *values, struct grid grid, const float *row);
/* The same, into rows that lie end to end. */
void copy_adding_row(float *to, const float *values, struct grid grid, const float *row);
/* Adds each row to `sums`, in order. */
void add_rows_up(float *sums, const float *values, struct grid grid);

/*
 * In both, the values begin at `place` in arrays that hold the whole batch. Where the activation
 * needs its preactivation, `slopes` keeps the slopes there instead. Otherwise it is `values`
 * itself.
 */
void activation_forward(struct activation activation, const struct step *step, float *values,
                        float *slopes, size_t place, size_t count);
void activation_backward(struct activation activation, const struct step *step, float *gradient,
                         const float *slopes, size_t place, size_t count);

/* Weights, with the optimiser's moments for each. SGD has no `squares`. */
struct optimizer_state {
    float *weights, *means, *squares;
};

/* The gradient is multiplied by `factor`. Its rows begin `gradient_stride` apart. */
void update_weights(struct update update, struct optimizer_state state, struct grid grid,
                    const float *gradient, size_t gradient_stride, float factor);
/* The same, but only for the pieces of an embedding that have some gradient. */
void update_used_weights(struct update update, struct optimizer_state state, struct grid grid,
                         const float *gradient, size_t gradient_stride, float factor);
double sum_of_squares(const float *values, size_t count);

#endif
