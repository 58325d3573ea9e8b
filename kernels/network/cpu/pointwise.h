/*
 * Work on each value alone: biases, a stage's tail, and the optimisers. The caller owns every
 * array, and those of one call do not overlap unless it says so.
 */
#ifndef NETWORK_CPU_POINTWISE_H
#define NETWORK_CPU_POINTWISE_H

#include "kernels/common/simd.h"
#include "kernels/network/tail.h"

void add_rows(float *sums, const float *first, const float *second, size_t count);
void add_to_rows(float *values, struct grid grid, const float *row);
/* Adds each row to `sums`, in order. */
void add_rows_up(float *sums, const float *values, struct grid grid);

/*
 * In both, the values begin at `place` in arrays that hold the whole batch. `before` receives the
 * values as they were if the slope needs them, and may otherwise be `values` itself.
 */
void tail_forward(struct tail tail, const struct step *step, float *values, float *before,
                  size_t place, size_t count);
void tail_backward(struct tail tail, const struct step *step, float *gradient, const float *before,
                   size_t place, size_t count);

/* Weights, with the optimiser's moments for each. SGD has no `squares`. */
struct learners {
    float *weights, *means, *squares;
};

/* The gradient is multiplied by `factor`. Its rows begin `gradient_stride` apart. */
void update_weights(struct update update, struct learners learners, struct grid grid,
                    const float *gradient, size_t gradient_stride, float factor);
double sum_of_squares(const float *values, size_t count);

#endif
