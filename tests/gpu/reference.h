/*
 * What the product kernels should give, by plain loops on the host. Every array of an op or a sink
 * holds floats here, and belongs to the caller. Nothing is rounded.
 */
#ifndef TESTS_GPU_REFERENCE_H
#define TESTS_GPU_REFERENCE_H

#include "kernels/network/cuda/kernels.h"

struct reference {
    size_t rows;
    struct step step;
    float *weights;
};

/* A dense op's window must be its whole input. */
void reference_forward(const struct reference *all, const struct op *op);
void reference_backward(const struct reference *all, const struct op *op,
                        const struct gradient_sink *sink);
/* Takes `gradient` for the sum of the readers' shares. */
void reference_sink(const struct reference *all, const float *gradient,
                    const struct gradient_sink *sink);
/* Adds to `gradients`, which is laid out as the weights are. */
void reference_weight_gradient(const struct reference *all, const struct op *op, float *gradients);

#endif
