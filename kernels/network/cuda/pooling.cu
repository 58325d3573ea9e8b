/* Max pooling on its own, and with a window of one pixel, a activation on its own. */
#include "kernels/network/cuda/map.cuh"

template <class T> struct Pooled {
    op self;
    Divisor width = self.output.width, height = self.output.height;

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        uint32_t window = self.window, pitch = self.input.pitch, image = row;
        uint32_t x = width.peel(image) * window, y = height.peel(image) * window;
        const T *corner = static_cast<const T *>(self.inputs) +
                          ((image * self.input.height + y) * self.input.width + x) * pitch + column;
        Vec8 most = load_vec8(corner);
        Packed<uint8_t> argmax = {};
        for (uint32_t place = 1; place < window * window; place++)
            keep_larger(
                most, argmax,
                load_vec8(corner + (place / window * self.input.width + place % window) * pitch),
                place);
        if (window > 1)
            store_vec8(self.argmax + row * pitch + column, argmax);
        return most;
    }
};

template <class T> struct Unpooled {
    op self;
    Divisor width = self.input.width, height = self.input.height, window = self.window;

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        uint32_t image = row, x = width.peel(image), y = height.peel(image);
        uint32_t place = window.peel(y) * window.value + window.peel(x);
        if (y >= self.output.height || x >= self.output.width)
            return {};
        uint32_t at =
            ((image * self.output.height + y) * self.output.width + x) * self.output.pitch + column;
        Vec8 gradient = load_vec8(static_cast<const T *>(self.gradient) + at);
        return window.value > 1 ? chosen(gradient, fetch_vec8(self.argmax + at), place) : gradient;
    }
};

void pooling_forward(const queue *queue, const op *op)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->output, Pooled<T>{*op}, Forward<T>(*op));
    });
}

void pooling_backward(const queue *queue, const op *op, const struct op *below)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->input, Unpooled<T>{*op}, Backward<T>(*below, op->input.pitch));
    });
}
