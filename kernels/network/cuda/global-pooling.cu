/*
 * Pooling over a whole image, which has too few results for a thread each. An argmax is a pixel's
 * number, which a float holds exactly, in the op's scratch.
 */
#include "kernels/network/cuda/map.cuh"

constexpr uint32_t THREADS = 256, PIXELS_A_THREAD = 8;

/* The sum of some pixels; or the largest, and the first pixel that has it. */
struct Reduction {
    Vec8 value, argmax;

    DEVICE void merge(const Reduction &other, bool averages)
    {
        UNROLLED
        for (int i = 0; i < VEC8; i++) {
            bool wins = other.value[i] > value[i] ||
                        (other.value[i] == value[i] && other.argmax[i] < argmax[i]);
            argmax[i] = wins ? other.argmax[i] : argmax[i];
            value[i] = averages ? value[i] + other.value[i] : wins ? other.value[i] : value[i];
        }
    }
};

/* The threads of a column of the block share an image's pixels. None is left without one. */
template <class T>
static __global__ void reduce_images(const __grid_constant__ op self,
                                     const __grid_constant__ Forward<T> epilogue, const step *step,
                                     uint32_t images, Divisor vecs_along)
{
    __shared__ Reduction parts[THREADS];
    const struct step now = *step;
    uint32_t image = blockIdx.x * blockDim.x + threadIdx.x, column = vecs_along.peel(image) * VEC8;
    uint32_t pixels = layout_pixels(self.input), pitch = self.input.pitch;
    const T *inputs =
        static_cast<const T *>(self.inputs) + min(image, images - 1) * pixels * pitch + column;
    auto one = [&](uint32_t pixel) {
        return Reduction{load_vec8(inputs + pixel * pitch), Vec8::all(float(pixel))};
    };
    enter();

    Reduction mine = one(threadIdx.y);
#pragma unroll 4
    for (uint32_t pixel = threadIdx.y + blockDim.y; pixel < pixels; pixel += blockDim.y)
        mine.merge(one(pixel), self.averages);
    for (uint32_t half = blockDim.y / 2, place = threadIdx.y * blockDim.x + threadIdx.x; half > 0;
         half /= 2) {
        if (threadIdx.y >= half && threadIdx.y < 2 * half)
            parts[place] = mine;
        __syncthreads();
        if (threadIdx.y < half)
            mine.merge(parts[place + half * blockDim.x], self.averages);
    }
    if (threadIdx.y > 0 || image >= images)
        return;
    if (!self.averages)
        store_vec8(self.scratch + image * pitch + column, mine.argmax);
    epilogue.apply(now, image, column, self.averages ? mine.value * (1.0f / pixels) : mine.value,
                   {});
}

template <class T> struct Spread {
    op self;
    Divisor pixels = layout_pixels(self.input);

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        uint32_t image = row, pixel = pixels.peel(image), at = image * self.input.pitch + column;
        Vec8 gradient = load_vec8(static_cast<const T *>(self.gradient) + at);
        if (self.averages)
            return gradient * (1.0f / pixels.value);
        Vec8 argmax = load_vec8(self.scratch + at);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            gradient[i] = argmax[i] == float(pixel) ? gradient[i] : 0;
        return gradient;
    }
};

size_t global_pooling_scratch(const queue *queue, const op *op)
{
    return op->averages ? 0 : size_t(queue->rows) * op->input.pitch;
}

void global_pooling_forward(const queue *queue, const op *op)
{
    uint32_t sharers = 1, vecs_along = op->input.pitch / VEC8;
    while (sharers < THREADS && sharers * PIXELS_A_THREAD < layout_pixels(op->input))
        sharers *= 2;
    dim3 threads(THREADS / sharers, sharers);
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_AFTER, reduce_images<T>, ceil_div(queue->rows * vecs_along, threads.x),
               threads, 0, *op, Forward<T>(*op), queue->step, queue->rows, Divisor(vecs_along));
    });
}

void global_pooling_backward(const queue *queue, const op *op, const gradient_sink *sink)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->input, Spread<T>{*op}, Backward<T>(*sink, op->input.pitch));
    });
}
