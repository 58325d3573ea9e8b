/*
 * Input gradient = gradient x weights, and in the same kernel, back through the activation below.
 */
#include "kernels/network/cuda/convolutions.cuh"
#include "kernels/network/cuda/gemm.cuh"

/* A convolution's transpose is a convolution, with the filters mirrored and the image dilated. */
template <class T, class Patches>
static void transpose_conv(const queue &queue, order order, const T *weights, const op &op,
                           const gradient_sink &sink)
{
    window mirrored = op.window;
    mirrored.pad = op.window.width - 1 - op.window.pad;
    multiply(queue, order, op, FORM_INPUT_GRADIENT,
             k_major(Patches(op.gradient, queue.rows, op.unpooled, op.input, mirrored)),
             mn_major(MirroredFilters<T>(weights, op.output.pitch, window_taps(op.window),
                                         op.input.pitch)),
             Backward<T>(sink, op.input.pitch));
}

void gemm_backward(const queue *queue, order order, const device_parameters *parameters,
                   const op *op, const gradient_sink *sink)
{
    if (op->tiles[FORM_INPUT_GRADIENT].method != METHOD_TILED)
        return pipelined_backward(*queue, *parameters, *op, *sink);
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        const T *weights = weights_of<T>(*parameters, *op);
        if (!op->convolves)
            multiply(*queue, order, *op, FORM_INPUT_GRADIENT,
                     k_major(Plain<T>(op->gradient, queue->rows, op->output.pitch)),
                     mn_major(Plain<T>(weights, op->output.pitch, depth_of(*op))),
                     Backward<T>(*sink, depth_of(*op)));
        else if (op->window.stride == 1)
            transpose_conv<T, Im2col<T>>(*queue, order, weights, *op, *sink);
        else
            transpose_conv<T, DilatedIm2col<T>>(*queue, order, weights, *op, *sink);
    });
}
