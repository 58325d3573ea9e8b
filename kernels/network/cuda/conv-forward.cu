/* A convolution's outputs, by Hopper's pipeline. */
#include "kernels/network/cuda/conv-pipeline.cuh"
#include "kernels/network/cuda/convolutions.cuh"

template <int POOL>
static void convolve(const queue &queue, const device_parameters &parameters, const op &op)
{
    tile_choice choice = op.tiles[FORM_FORWARD];
    window window = op.window;
    convolve_in_pipeline<false>(queue, choice, Forward<bf16, POOL * POOL>(op),
                                [&](uint32_t places) {
                                    Sweep sweep(queue, op.inputs, op.input, op.output,
                                                -int32_t(window.pad), POOL * window.stride, places);
                                    return Convolution{sweep,
                                                       filters_of(parameters, op),
                                                       {{0, window.width, 0}},
                                                       1,
                                                       ceil_div(sweep.places, places),
                                                       ceil_div(op.output.pitch, choice.columns),
                                                       window.width,
                                                       window.stride,
                                                       op.input.pitch,
                                                       op.output,
                                                       parameters,
                                                       op.bias,
                                                       op.output_sums,
                                                       queue.step};
                                });
}

void pipelined_forward(const queue &queue, const device_parameters &parameters, const op &op)
{
    (op.pools ? convolve<2> : convolve<1>)(queue, parameters, op);
}
