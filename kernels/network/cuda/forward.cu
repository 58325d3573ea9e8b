/* Outputs = inputs x weights', with the bias, pooling and activation in the same kernel. */
#include "kernels/network/cuda/convolutions.cuh"
#include "kernels/network/cuda/gemm.cuh"

template <class T, int POOL>
static void convolve(const queue &queue, order order, const device_parameters &parameters,
                     const op &op, const Plain<T> &weights)
{
    Im2col<T, POOL> patches(op.inputs, queue.rows, op.input, op.unpooled, op.window);
    multiply(queue, order, op, FORM_FORWARD, k_major(patches), k_major(weights),
             BiasedForward<T, POOL * POOL>(op, parameters));
}

void gemm_forward(const queue *queue, order order, const device_parameters *parameters,
                  const op *op)
{
    if (op->tiles[FORM_FORWARD].method != METHOD_TILED)
        return pipelined_forward(*queue, *parameters, *op);
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        Plain<T> weights(weights_of<T>(*parameters, *op), op->output.pitch, depth_of(*op));
        if (!op->convolves)
            multiply(*queue, order, *op, FORM_FORWARD,
                     k_major(Plain<T>(op->inputs, queue->rows, weights.columns)), k_major(weights),
                     BiasedForward<T>(*op, *parameters));
        else if (!op->pools)
            convolve<T, 1>(*queue, order, *parameters, *op, weights);
        else
            convolve<T, 2>(*queue, order, *parameters, *op, weights);
    });
}
