/* Weight gradient = gradient' x inputs, which updates the weights and never reaches memory. */
#include "kernels/network/cuda/product.cuh"

void product_learn(const queue *queue, order order, const parameters *parameters, const unit *unit)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        uint32_t rows = queue->rows * (unit->kernel ? layout_pixels(unit->input) : 1);
        auto gradient = across(Plain<T>(unit->gradient, rows, unit->output.pitch));
        Learn<T> learn = {*parameters, unit->weight, unit->bias, depth_of(*unit)};
        if (unit->kernel)
            multiply(*queue, order, *unit, FORM_LEARN, gradient,
                     across(Patches<T>(unit->inputs, queue->rows, unit->input, unit->kernel,
                                       (unit->kernel - 1) / 2)),
                     learn);
        else
            multiply(*queue, order, *unit, FORM_LEARN, gradient,
                     across(Plain<T>(unit->inputs, rows, depth_of(*unit))), learn);
    });
}
