/*
 * Batch normalisation with the pooling that follows it, by windows of 2 or 3 at a stride of 2. Only
 * the pixel that a window picks is normalised, and only it has a gradient from above, so neither
 * outputs nor their gradient are ever stored at full size.
 */
#include "kernels/network/cuda/batchnorm.cuh"
#include "kernels/network/cuda/map.cuh"

constexpr uint32_t THREADS = 256;

template <class T, uint32_t SIDE> struct Picked {
    op self;
    BatchnormScratch scratch = self;
    Divisor width = self.output.width, height = self.output.height;

    DEVICE Vec8 operator()(const step &step, uint32_t row, uint32_t column) const
    {
        const layout input = self.input;
        uint32_t image = row, left = 2 * width.peel(image) - self.window.pad;
        uint32_t top = 2 * height.peel(image) - self.window.pad;
        const T *inputs = static_cast<const T *>(self.inputs) + image * layout_size(input) + column;
        auto inside = [&](uint32_t tap) {
            return top + tap / SIDE < input.height && left + tap % SIDE < input.width;
        };
        Packed<T> taps[SIDE * SIDE] = {};
        UNROLLED
        for (uint32_t tap = 0; tap < SIDE * SIDE; tap++)
            if (inside(tap))
                taps[tap] = fetch_vec8(
                    inputs + ((top + tap / SIDE) * input.width + left + tap % SIDE) * input.pitch);

        const Normaliser<T> normaliser(scratch, column);
        Vec8 most = Vec8::all(-INFINITY), picked = {};
        Packed<uint8_t> argmax = {};
        UNROLLED
        for (uint32_t tap = 0; tap < SIDE * SIDE; tap++) {
            Vec8 vec = taps[tap].unpacked();
            UNROLLED
            for (int i = 0; i < VEC8; i++) {
                float height = vec[i] * normaliser.gain[i];
                bool wins = inside(tap) && !(height <= most[i]); /* so that a NaN does */
                most[i] = wins ? height : most[i];
                picked[i] = wins ? vec[i] : picked[i];
                argmax.set_if(wins, i, tap);
            }
        }
        if (step.training) {
            store_vec8(self.argmax + row * input.pitch + column, argmax);
            store_vec8(static_cast<T *>(self.picked) + row * input.pitch + column, picked);
        }
        return image < step.count ? normaliser(picked) : Vec8{};
    }
};

/* A thread takes a cell of 2 by 2 pixels. One window begins there, and three more may reach it. */
template <class T, uint32_t SIDE>
static __global__ __launch_bounds__(THREADS, 2) void unpool_cells(
    const __grid_constant__ op self, const BatchnormScratch scratch,
    const __grid_constant__ Backward<T> epilogue, const step *step, uint32_t images,
    Divisor vecs_along, Divisor cells_along, Divisor cells_down)
{
    constexpr uint32_t reach = SIDE - 1;
    const struct step now = *step;
    const layout input = self.input, output = self.output;
    uint32_t image = blockIdx.x * THREADS + threadIdx.x, column = vecs_along.peel(image) * VEC8;
    uint32_t x = cells_along.peel(image), y = cells_down.peel(image);
    enter();
    if (image >= images)
        return;

    Packed<T> gradients[reach * reach] = {}, inputs[4] = {};
    Packed<uint8_t> argmaxes[reach * reach] = {};
    uint32_t rows[4];
    UNROLLED
    for (uint32_t pixel = 0; pixel < 4; pixel++) {
        uint32_t down = 2 * y + pixel / 2 - self.window.pad;
        uint32_t along = 2 * x + pixel % 2 - self.window.pad;
        rows[pixel] = down < input.height && along < input.width
                          ? (image * input.height + down) * input.width + along
                          : UINT32_MAX;
        if (rows[pixel] != UINT32_MAX)
            inputs[pixel] = fetch_vec8(static_cast<const T *>(self.inputs) +
                                       rows[pixel] * input.pitch + column);
    }
    UNROLLED
    for (uint32_t back = 0; back < reach * reach; back++) {
        uint32_t down = y - back / reach, along = x - back % reach;
        uint32_t at =
            ((image * output.height + down) * output.width + along) * input.pitch + column;
        if (down < output.height && along < output.width) {
            gradients[back] = fetch_vec8(static_cast<const T *>(self.gradient) + at);
            argmaxes[back] = fetch_vec8(self.argmax + at);
        }
    }

    const InputGradient<T> of_inputs(scratch, column);
    UNROLLED
    for (uint32_t pixel = 0; pixel < 4; pixel++) {
        Vec8 sum = {};
        UNROLLED
        for (uint32_t back = 0; back < reach * reach; back++) {
            uint32_t down = pixel / 2 + back / reach * 2, along = pixel % 2 + back % reach * 2;
            if (down < SIDE && along < SIDE)
                sum += chosen(gradients[back].unpacked(), argmaxes[back], down * SIDE + along);
        }
        if (rows[pixel] != UINT32_MAX)
            epilogue.apply(now, rows[pixel], column,
                           image < now.count ? of_inputs(inputs[pixel].unpacked(), sum) : Vec8{},
                           epilogue.fetch(rows[pixel], column));
    }
}

void normalise_pooled(const queue &queue, const op &op)
{
    with_type(queue, [&](auto type) {
        using T = decltype(type);
        if (op.window.width == 2)
            map(queue, op.output, Picked<T, 2>{op}, Forward<T>(op));
        else
            map(queue, op.output, Picked<T, 3>{op}, Forward<T>(op));
    });
}

void normalise_pooled_backward(const queue &queue, const op &op, const gradient_sink &sink)
{
    uint32_t vecs_along = op.input.pitch / VEC8,
             along = ceil_div(op.input.width + op.window.pad, 2);
    uint32_t down = ceil_div(op.input.height + op.window.pad, 2);
    with_type(queue, [&](auto type) {
        using T = decltype(type);
        launch(queue, ORDER_AFTER, op.window.width == 2 ? unpool_cells<T, 2> : unpool_cells<T, 3>,
               ceil_div(queue.rows * down * along * vecs_along, THREADS), THREADS, 0, op,
               BatchnormScratch(op), Backward<T>(sink, op.input.pitch), queue.step, queue.rows,
               Divisor(vecs_along), Divisor(along), Divisor(down));
    });
}
