/* The epilogues alone, on values that are already in memory. */
#include "kernels/network/cuda/map.cuh"

void identity_forward(const queue *queue, const op *op)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->output, Stored<T>{op->inputs, op->output.pitch}, Forward<T>(*op));
    });
}

void finish_forward(const queue *queue, const device_parameters *parameters, const op *op)
{
    with_type(*queue, [&](auto type) {
        map(*queue, op->output, Stored<float>{op->scratch, op->output.pitch},
            BiasedForward<decltype(type)>(*op, *parameters));
    });
}

void pass_gradient(const queue *queue, const void *gradient, const gradient_sink *sink)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        layout layout = sink->op->output;
        map(*queue, layout, Stored<T>{gradient, layout.pitch}, Backward<T>(*sink, layout.pitch));
    });
}
