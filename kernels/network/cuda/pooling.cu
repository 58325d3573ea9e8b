/* Max pooling on its own, and with a window of one pixel, a tail on its own. */
#include "kernels/network/cuda/map.cuh"

template <class T> struct Pooled {
    unit self;
    Divisor width = self.output.width, height = self.output.height;

    DEVICE Octet operator()(const step &, uint32_t row, uint32_t column) const
    {
        uint32_t window = self.window, pitch = self.input.pitch, image = row;
        uint32_t x = width.peel(image) * window, y = height.peel(image) * window;
        const T *corner = static_cast<const T *>(self.inputs) +
                          ((image * self.input.height + y) * self.input.width + x) * pitch + column;
        Octet most = load_octet(corner);
        Packed<uint8_t> choices = {};
        for (uint32_t place = 1; place < window * window; place++)
            compete(
                most, choices,
                load_octet(corner + (place / window * self.input.width + place % window) * pitch),
                place);
        if (window > 1)
            store_octet(self.choices + row * pitch + column, choices);
        return most;
    }
};

template <class T> struct Unpooled {
    unit self;
    Divisor width = self.input.width, height = self.input.height, window = self.window;

    DEVICE Octet operator()(const step &, uint32_t row, uint32_t column) const
    {
        uint32_t image = row, x = width.peel(image), y = height.peel(image);
        uint32_t place = window.peel(y) * window.value + window.peel(x);
        if (y >= self.output.height || x >= self.output.width)
            return {};
        uint32_t at =
            ((image * self.output.height + y) * self.output.width + x) * self.output.pitch + column;
        Octet gradient = load_octet(static_cast<const T *>(self.gradient) + at);
        return window.value > 1 ? chosen(gradient, fetch_octet(self.choices + at), place)
                                : gradient;
    }
};

void pooling_forward(const queue *queue, const unit *unit)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, unit->output, Pooled<T>{*unit}, Forward<T>(*unit));
    });
}

void pooling_backward(const queue *queue, const unit *unit, const struct unit *below)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, unit->input, Unpooled<T>{*unit}, Backward<T>(*below, unit->input.pitch));
    });
}
