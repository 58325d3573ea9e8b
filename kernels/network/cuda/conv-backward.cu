/* A convolution's input gradient, by Hopper's pipeline. */
#include "kernels/network/cuda/conv-pipeline.cuh"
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
    convolve_in_pipeline<true>(
        queue, choice, Backward<bf16>(sink, op.input.pitch), [&](uint32_t places) {
            Sweep sweep(queue, op.gradient, op.unpooled, phase_grid(op), corner_of(window), 1,
                        places);
            Convolution job = {sweep,
                               filters_of(parameters, op),
                               {},
                               window.stride,
                               ceil_div(sweep.places, places),
                               ceil_div(op.input.pitch, choice.columns),
                               window.width,
                               window.stride,
                               op.output.pitch,
                               op.input,
                               parameters,
                               op.bias,
                               sink.completes ? sink.op->gradient_sums : channel_sums{},
                               queue.step};
            for (uint32_t phase = 0; phase < window.stride; phase++)
                job.taps[phase] = taps_of(window, phase);
            return job;
        });
}
