/* Outputs = inputs x weights', with the bias, pooling and activation in the same kernel. */
#include "kernels/network/cuda/gemm.cuh"
#include "kernels/network/cuda/map.cuh"

template <class T, int WINDOW>
static void convolve(const queue &queue, order order, const parameters &parameters, const op &op,
                     const Plain<T> &weights)
{
    Im2col<T, WINDOW> patches(op.inputs, queue.rows, op.input, op.kernel, (op.kernel - 1) / 2);
    multiply(queue, order, op, FORM_FORWARD, k_major(patches), k_major(weights),
             Forward<T, WINDOW * WINDOW>(op, parameters));
}

void gemm_forward(const queue *queue, order order, const parameters *parameters, const op *op)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        Plain<T> weights(weights_of<T>(*parameters, *op), op->output.pitch, depth_of(*op));
        if (!op->kernel)
            multiply(*queue, order, *op, FORM_FORWARD,
                     k_major(Plain<T>(op->inputs, queue->rows, weights.columns)), k_major(weights),
                     Forward<T>(*op, *parameters));
        else if (op->window == 1)
            convolve<T, 1>(*queue, order, *parameters, *op, weights);
        else
            convolve<T, 2>(*queue, order, *parameters, *op, weights);
    });
}

void finish_forward(const queue *queue, const parameters *parameters, const op *op)
{
    with_type(*queue, [&](auto type) {
        map(*queue, op->output, Stored<float>{op->scratch, op->output.pitch},
            Forward<decltype(type)>(*op, *parameters));
    });
}
