/* Input gradient = gradient x weights, and in the same kernel, back through the activation below.
 */
#include "kernels/network/cuda/gemm.cuh"
#include "kernels/network/cuda/map.cuh"

void gemm_backward(const queue *queue, order order, const parameters *parameters, const op *op,
                   const struct op *below)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        const T *weights = weights_of<T>(*parameters, *op);
        uint32_t outputs = op->output.pitch, kernel = op->kernel;
        if (!kernel) {
            multiply(*queue, order, *op, FORM_INPUT_GRADIENT,
                     k_major(Plain<T>(op->gradient, queue->rows, outputs)),
                     mn_major(Plain<T>(weights, outputs, depth_of(*op))),
                     Backward<T>(*below, depth_of(*op)));
            return;
        }
        /* A convolution's transpose is a convolution, with the filters mirrored. */
        layout unpooled = {op->input.height, op->input.width, op->output.channels, outputs};
        multiply(*queue, order, *op, FORM_INPUT_GRADIENT,
                 k_major(Im2col<T>(op->gradient, queue->rows, unpooled, kernel, kernel / 2)),
                 mn_major(MirroredFilters<T>(weights, outputs, kernel, op->input.pitch)),
                 Backward<T>(*below, op->input.pitch));
    });
}

void finish_backward(const queue *queue, const op *op, const struct op *below)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        uint32_t pitch = op->input.pitch;
        map(*queue, op->input, Stored<T>{reinterpret_cast<T *>(op->scratch), pitch},
            Backward<T>(*below, pitch));
    });
}
