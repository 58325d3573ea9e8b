/* Input gradient = gradient x weights, and in the same kernel, back through the tail below. */
#include "kernels/network/cuda/map.cuh"
#include "kernels/network/cuda/product.cuh"

void product_backward(const queue *queue, order order, const parameters *parameters,
                      const unit *unit, const struct unit *below)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        const T *weights = weights_of<T>(*parameters, *unit);
        uint32_t outputs = unit->output.pitch, kernel = unit->kernel;
        if (!kernel) {
            multiply(*queue, order, *unit, FORM_BACKWARD,
                     along(Plain<T>(unit->gradient, queue->rows, outputs)),
                     across(Plain<T>(weights, outputs, depth_of(*unit))),
                     Backward<T>(*below, depth_of(*unit)));
            return;
        }
        /* A convolution's transpose is a convolution, with the filters mirrored. */
        layout unpooled = {unit->input.height, unit->input.width, unit->output.channels, outputs};
        multiply(*queue, order, *unit, FORM_BACKWARD,
                 along(Patches<T>(unit->gradient, queue->rows, unpooled, kernel, kernel / 2)),
                 across(MirroredFilters<T>(weights, outputs, kernel, unit->input.pitch)),
                 Backward<T>(*below, unit->input.pitch));
    });
}

void finish_backward(const queue *queue, const unit *unit, const struct unit *below)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        uint32_t pitch = unit->input.pitch;
        map(*queue, unit->input, Stored<T>{reinterpret_cast<T *>(unit->scratch), pitch},
            Backward<T>(*below, pitch));
    });
}
