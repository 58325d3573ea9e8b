/* A convolution's input gradient, by one of Hopper's pipelines. */
#include "kernels/network/cuda/conv-direct.cuh"
#include "kernels/network/cuda/conv-swept.cuh"
#include "kernels/network/cuda/convolutions.cuh"

/*
 * Input pixel i * stride + phase was read through tap k by output i + (phase + pad - k) / stride,
 * where that divides. The sweep's corner is the least of those quotients.
 */
static int32_t corner_of(window window)
{
    int32_t least = int32_t(window.pad) - int32_t(window.width - 1), stride = window.stride;
    return least > 0 ? (least + stride - 1) / stride : least / stride;
}

static Taps taps_of(window window, uint32_t phase)
{
    uint32_t first = (phase + window.pad) % window.stride;
    uint32_t count = first < window.width ? ceil_div(window.width - first, window.stride) : 0;
    return {first, count, (phase + window.pad) / window.stride - corner_of(window)};
}

void pipelined_backward(const queue &queue, const device_parameters &parameters, const op &op,
                        const gradient_sink &sink)
{
    tile_choice choice = op.tiles[FORM_INPUT_GRADIENT];
    window window = op.window;
    Tiling tiling(queue, parameters, op, FORM_INPUT_GRADIENT,
                  sink.completes ? sink.op->gradient_sums : channel_sums{});
    Backward<bf16> epilogue(sink, op.input.pitch);
    if (choice.method == METHOD_DIRECT)
        return convolve_directly<true>(queue, parameters, op, tiling, epilogue);
    Sweep sweep(queue, op.gradient, op.unpooled, Tiling::grid_of(op, FORM_INPUT_GRADIENT),
                corner_of(window), 1, choice.rows);
    SweptJob job = {tiling,        sweep,          filters_of(parameters, op), {}, window.width,
                    window.stride, op.output.pitch};
    for (uint32_t phase = 0; phase < window.stride; phase++)
        job.taps[phase] = taps_of(window, phase);
    convolve_swept<true>(queue, choice, job, epilogue);
}
