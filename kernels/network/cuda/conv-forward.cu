/* A convolution's outputs, by one of Hopper's pipelines. */
#include "kernels/network/cuda/conv-direct.cuh"
#include "kernels/network/cuda/conv-swept.cuh"
#include "kernels/network/cuda/convolutions.cuh"

template <int POOL>
static void convolve(const queue &queue, const device_parameters &parameters, const op &op)
{
    tile_choice choice = op.tiles[FORM_FORWARD];
    window window = op.window;
    Tiling tiling(queue, parameters, op, FORM_FORWARD, op.output_sums);
    Forward<bf16, POOL * POOL> epilogue(op);
    if (choice.method == METHOD_DIRECT)
        return convolve_directly<false>(queue, parameters, op, tiling, epilogue);
    Sweep sweep(queue, op.inputs, op.input, op.output, -int32_t(window.pad), POOL * window.stride,
                choice.rows / (POOL * POOL));
    convolve_swept<false>(queue, choice,
                          {tiling,
                           sweep,
                           filters_of(parameters, op),
                           {{0, window.width, 0}},
                           window.width,
                           window.stride,
                           op.input.pitch},
                          epilogue);
}

void pipelined_forward(const queue &queue, const device_parameters &parameters, const op &op)
{
    (op.pools ? convolve<2> : convolve<1>)(queue, parameters, op);
}
