/* Pooling on its own. Each pixel gathers its gradient, so windows that overlap need no atomics. */
#include "kernels/network/cuda/map.cuh"

template <class T> struct Pooled {
    op self;
    Divisor width = self.output.width, height = self.output.height;

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        const window window = self.window;
        uint32_t image = row, out_x = width.peel(image), out_y = height.peel(image);
        overlap seen = window_overlap(window, out_y, out_x, self.input.height, self.input.width);
        const T *inputs = static_cast<const T *>(self.inputs) + image * layout_size(self.input);
        Vec8 result = {};
        Packed<uint8_t> argmax = {};
        for (uint32_t y = seen.top; y < seen.bottom; y++) {
            for (uint32_t x = seen.left; x < seen.right; x++) {
                Vec8 vec =
                    load_vec8(inputs + (y * self.input.width + x) * self.input.pitch + column);
                uint32_t tap = (y + window.pad - out_y * window.stride) * window.width + x +
                               window.pad - out_x * window.stride;
                if (self.averages)
                    result += vec;
                else
                    keep_larger(result, argmax, vec, tap, y == seen.top && x == seen.left);
            }
        }
        if (self.averages)
            return result * (1.0f / window_taps(window));
        store_vec8(self.argmax + row * self.output.pitch + column, argmax);
        return result;
    }
};

template <class T> struct Unpooled {
    op self;
    Divisor width = self.input.width, height = self.input.height, stride = self.window.stride;

    /* From the last window that has begun by this pixel, back to the first that reaches it. */
    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        const window window = self.window;
        const layout output = self.output;
        uint32_t image = row, last_x = width.peel(image) + window.pad;
        uint32_t last_y = height.peel(image) + window.pad;
        uint32_t top = stride.peel(last_y), left = stride.peel(last_x);
        Vec8 sum = {};
        for (uint32_t y = last_y, down = top; down < window.height; y--, down += window.stride) {
            for (uint32_t x = last_x, along = left; along < window.width;
                 x--, along += window.stride) {
                if (y >= output.height || x >= output.width)
                    continue;
                uint32_t at =
                    ((image * output.height + y) * output.width + x) * output.pitch + column;
                Vec8 gradient = load_vec8(static_cast<const T *>(self.gradient) + at);
                sum += self.averages ? gradient * (1.0f / window_taps(window))
                                     : chosen(gradient, fetch_vec8(self.argmax + at),
                                              down * window.width + along);
            }
        }
        return sum;
    }
};

void pooling_forward(const queue *queue, const op *op)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->output, Pooled<T>{*op}, Forward<T>(*op));
    });
}

void pooling_backward(const queue *queue, const op *op, const gradient_sink *sink)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->input, Unpooled<T>{*op}, Backward<T>(*sink, op->input.pitch));
    });
}
