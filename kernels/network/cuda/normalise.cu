/*
 * Batch normalisation's passes over the values. They are bound by memory, so a thread keeps to one
 * vec8 of channels, whose figures it holds, and has the loads of several pixels in flight.
 */
#include "kernels/network/cuda/batchnorm.cuh"

constexpr uint32_t THREADS = 256, BLOCKS_EACH = 3;

template <class T> struct Outputs {
    static constexpr uint32_t at_once = 8 / sizeof(T);
    using Figures = Normaliser<T>;
    using Fetched = Packed<T>;
    const T *inputs;

    DEVICE Fetched fetch(uint32_t place) const
    {
        return fetch_vec8(inputs + place);
    }
    static DEVICE Vec8 make(const Figures &normaliser, const Fetched &fetched)
    {
        return normaliser(fetched.unpacked());
    }
};

template <class T> struct Gradients {
    static constexpr uint32_t at_once = 4 / sizeof(T);
    using Figures = InputGradient<T>;
    struct Fetched {
        Packed<T> inputs, gradient;
    };
    const T *inputs, *gradient;

    DEVICE Fetched fetch(uint32_t place) const
    {
        return {fetch_vec8(inputs + place), fetch_vec8(gradient + place)};
    }
    static DEVICE Vec8 make(const Figures &of_inputs, const Fetched &fetched)
    {
        return of_inputs(fetched.inputs.unpacked(), fetched.gradient.unpacked());
    }
};

struct Pass {
    BatchnormScratch scratch;
    Divisor vecs_along;
    uint32_t pixels, rows, rows_at_once;
    const step *now;
};

/* From the last row back: the kernel before left those in L2, and the next begins at the first. */
template <class Source, class Epilogue>
static __global__
__launch_bounds__(THREADS, BLOCKS_EACH) void pass_over(const __grid_constant__ Pass pass,
                                                       const Source source,
                                                       const __grid_constant__ Epilogue epilogue)
{
    const step now = *pass.now;
    uint32_t lane = blockIdx.x * THREADS + threadIdx.x, column = pass.vecs_along.peel(lane) * VEC8;
    int32_t apart = pass.rows_at_once, present_rows = now.count * pass.pixels;
    enter();
    if (lane >= pass.rows_at_once)
        return;
    const typename Source::Figures figures(pass.scratch, column);
#pragma unroll 1
    for (int32_t last = pass.rows - 1 - lane; last >= 0; last -= int32_t(Source::at_once) * apart) {
        typename Source::Fetched values[Source::at_once];
        typename Epilogue::Fetched fetched[Source::at_once];
        UNROLLED
        for (uint32_t i = 0; i < Source::at_once; i++) {
            if (int32_t row = last - i * apart; row >= 0) {
                values[i] = source.fetch(row * pass.scratch.pitch + column);
                fetched[i] = epilogue.fetch(row, column);
            }
        }
        UNROLLED
        for (uint32_t i = 0; i < Source::at_once; i++)
            if (int32_t row = last - i * apart; row >= 0)
                epilogue.apply(now, row, column,
                               row < present_rows ? Source::make(figures, values[i]) : Vec8{},
                               fetched[i]);
    }
}

template <class Source, class Epilogue>
static void run(const queue &queue, const op &op, const Source &source, const Epilogue &epilogue)
{
    uint32_t vecs_along = op.input.pitch / VEC8, pixels = layout_pixels(op.input);
    uint32_t rows = queue.rows * pixels, threads = queue.multiprocessors * BLOCKS_EACH * THREADS;
    Pass pass = {op,        vecs_along, pixels, rows, std::clamp(threads / vecs_along, 1u, rows),
                 queue.step};
    launch(queue, ORDER_AFTER, pass_over<Source, Epilogue>,
           ceil_div(pass.rows_at_once * vecs_along, THREADS), THREADS, 0, pass, source, epilogue);
}

void normalise(const queue &queue, const op &op)
{
    with_type(queue, [&](auto type) {
        using T = decltype(type);
        run(queue, op, Outputs<T>{static_cast<const T *>(op.inputs)}, Forward<T>(op));
    });
}

void normalise_backward(const queue &queue, const op &op, const gradient_sink &sink)
{
    with_type(queue, [&](auto type) {
        using T = decltype(type);
        run(queue, op,
            Gradients<T>{static_cast<const T *>(op.inputs), static_cast<const T *>(op.gradient)},
            Backward<T>(sink, op.input.pitch));
    });
}
