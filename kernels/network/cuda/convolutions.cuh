/*
 * The three products of a convolution on Hopper, for an op whose method is a pipeline.
 */
#ifndef NETWORK_CUDA_CONVOLUTIONS_CUH
#define NETWORK_CUDA_CONVOLUTIONS_CUH

#include "kernels/network/cuda/sweep.cuh"

/* A tile of the weight gradient has this many panels, each some channels at one tap. */
constexpr uint32_t WEIGHT_PANELS = 3;

void pipelined_forward(const queue &queue, const device_parameters &parameters, const op &op);
void pipelined_backward(const queue &queue, const device_parameters &parameters, const op &op,
                        const gradient_sink &sink);
void pipelined_update_weights(const queue &queue, order order, const device_parameters &parameters,
                              const op &op);

/* conv-direct-weights.cu. The method comes back as METHOD_TILED where there is no room. */
tile_choice direct_weight_tiles(const queue &queue, const op &op);
void sum_directly(const queue &queue, const op &op, const struct Problem &problem);

inline Panels filters_of(const device_parameters &parameters, const op &op)
{
    return {static_cast<const bf16 *>(parameters.weights) + op.weight, op.output.pitch,
            window_taps(op.window), op.input.pitch};
}

#endif
