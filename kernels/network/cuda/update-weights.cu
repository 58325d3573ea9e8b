/* Weight gradient = gradient' x inputs, which updates the weights and never reaches memory. */
#include "kernels/network/cuda/convolutions.cuh"
#include "kernels/network/cuda/gemm.cuh"

void gemm_update_weights(const queue *queue, order order, const device_parameters *parameters,
                         const op *op)
{
    if (op->tiles[FORM_WEIGHT_GRADIENT].method != METHOD_TILED)
        return pipelined_update_weights(*queue, order, *parameters, *op);
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        uint32_t rows = queue->rows * layout_pixels(op->unpooled);
        auto gradient = mn_major(Plain<T>(op->gradient, rows, op->output.pitch));
        UpdateWeights<T> epilogue = {*parameters, op->weight, op->bias, depth_of(*op),
                                     op->bias_cancels};
        if (op->convolves)
            multiply(
                *queue, order, *op, FORM_WEIGHT_GRADIENT, gradient,
                mn_major(Im2col<T>(op->inputs, queue->rows, op->input, op->unpooled, op->window)),
                epilogue);
        else
            multiply(*queue, order, *op, FORM_WEIGHT_GRADIENT, gradient,
                     mn_major(Plain<T>(op->inputs, rows, depth_of(*op))), epilogue);
    });
}
