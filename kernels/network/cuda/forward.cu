/* Outputs = inputs x weights', with the bias, pooling and tail in the same kernel. */
#include "kernels/network/cuda/map.cuh"
#include "kernels/network/cuda/product.cuh"

template <class T, int WINDOW>
static void convolve(const queue &queue, order order, const parameters &parameters,
                     const unit &unit, const Plain<T> &weights)
{
    Patches<T, WINDOW> patches(unit.inputs, queue.rows, unit.input, unit.kernel,
                               (unit.kernel - 1) / 2);
    multiply(queue, order, unit, FORM_FORWARD, along(patches), along(weights),
             Forward<T, WINDOW * WINDOW>(unit, parameters));
}

void product_forward(const queue *queue, order order, const parameters *parameters,
                     const unit *unit)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        Plain<T> weights(weights_of<T>(*parameters, *unit), unit->output.pitch, depth_of(*unit));
        if (!unit->kernel)
            multiply(*queue, order, *unit, FORM_FORWARD,
                     along(Plain<T>(unit->inputs, queue->rows, weights.columns)), along(weights),
                     Forward<T>(*unit, *parameters));
        else if (unit->window == 1)
            convolve<T, 1>(*queue, order, *parameters, *unit, weights);
        else
            convolve<T, 2>(*queue, order, *parameters, *unit, weights);
    });
}

void finish_forward(const queue *queue, const parameters *parameters, const unit *unit)
{
    with_type(*queue, [&](auto type) {
        map(*queue, unit->output, Stored<float>{unit->scratch, unit->output.pitch},
            Forward<decltype(type)>(*unit, *parameters));
    });
}
