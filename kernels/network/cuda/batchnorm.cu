/*
 * Batch normalisation, each way in three kernels: blocks sum their pixels, a warp for each channel
 * adds those sums up and works out the channel's map, and the map is applied.
 */
#include <algorithm>

#include "kernels/network/batchnorm.h"
#include "kernels/network/cuda/map.cuh"

constexpr uint32_t THREADS = 256, LEAST_PIXELS_A_THREAD = 8;

/* An op's scratch. Padding channels keep their zeros, as do a frozen op's last two figures. */
struct BatchnormScratch {
    enum { CENTRE, INVERSE, GAIN, OFFSET, BACK_GAIN, BACK_OFFSET, FIGURES };
    float *figures; /* [figure][channel] */
    double2 *sums;  /* [block][channel] */
    uint32_t pitch, pixels;
    uint32_t vecs_along = 1; /* that one block takes */
    uint32_t blocks;

    BatchnormScratch(const queue &queue, const op &op)
        : figures(op.scratch),
          sums(reinterpret_cast<double2 *>(op.scratch + FIGURES * op.input.pitch)),
          pitch(op.input.pitch), pixels(layout_pixels(op.input))
    {
        while (vecs_along < WARP && vecs_along * VEC8 < pitch)
            vecs_along *= 2;
        blocks = std::min<uint32_t>(
            ceil_div(queue.rows * pixels, THREADS / vecs_along * LEAST_PIXELS_A_THREAD),
            MOST_BATCHNORM_BLOCKS);
    }
    DEVICE float &operator()(int figure, uint32_t channel) const
    {
        return figures[figure * pitch + channel];
    }
    DEVICE double2 total(uint32_t channel) const
    {
        double2 total = {};
        for (uint32_t block = threadIdx.x % WARP; block < blocks; block += WARP) {
            double2 part = sums[block * pitch + channel];
            total = {total.x + part.x, total.y + part.y};
        }
        return {sum_of_lanes(total.x), sum_of_lanes(total.y)};
    }
};

size_t batchnorm_scratch(const op *op)
{
    return size_t(op->input.pitch) *
           (BatchnormScratch::FIGURES + MOST_BATCHNORM_BLOCKS * sizeof(double2) / sizeof(float));
}

/* For each channel, the sums of `a` and of `a` times `b`. */
template <class T>
static __global__ void sum_channels(BatchnormScratch scratch, const T *a, const T *b,
                                    const step *step)
{
    __shared__ double2 parts[THREADS * VEC8];
    uint32_t along = scratch.vecs_along, down = THREADS / along, first = blockIdx.x * along * VEC8;
    uint32_t column = first + threadIdx.x % along * VEC8, rows = step->count * scratch.pixels;
    enter();

    double2 mine[VEC8] = {};
    for (uint32_t row = blockIdx.y * down + threadIdx.x / along;
         row < rows && column < scratch.pitch; row += gridDim.y * down) {
        Vec8 as = load_vec8(a + row * scratch.pitch + column);
        Vec8 bs = a == b ? as : load_vec8(b + row * scratch.pitch + column);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            mine[i] = {mine[i].x + as[i], mine[i].y + double(as[i]) * bs[i]};
    }
    UNROLLED
    for (int i = 0; i < VEC8; i++)
        parts[threadIdx.x * VEC8 + i] = mine[i];
    __syncthreads();

    if (threadIdx.x < along * VEC8 && first + threadIdx.x < scratch.pitch) {
        double2 total = {};
        for (uint32_t place = threadIdx.x; place < THREADS * VEC8; place += along * VEC8)
            total = {total.x + parts[place].x, total.y + parts[place].y};
        scratch.sums[blockIdx.y * scratch.pitch + first + threadIdx.x] = total;
    }
}

template <class T>
static __global__ void settle_forward(BatchnormScratch scratch, op op, Master<T> master,
                                      const step *step)
{
    uint32_t channel = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    enter();
    if (channel >= op.input.channels)
        return;
    bool learns = step->training && op.learns;
    double2 total = learns ? scratch.total(channel) : double2{};
    if (threadIdx.x % WARP)
        return;
    float *mean = op.statistics + channel, *variance = mean + op.input.channels;
    spread spread = {*mean, *variance};
    if (learns) {
        spread = spread_of(total.x, total.y, double(step->count) * scratch.pixels);
        follow_spread(mean, variance, spread, step->statistics_rate);
    }
    float inverse = inverse_deviation(spread.variance);
    scratch(BatchnormScratch::CENTRE, channel) = spread.mean;
    scratch(BatchnormScratch::INVERSE, channel) = inverse;
    scratch(BatchnormScratch::GAIN, channel) = inverse * master.get(op.weight + channel);
    scratch(BatchnormScratch::OFFSET, channel) = master.get(op.bias + channel);
}

template <class T>
static __global__ void settle_backward(BatchnormScratch scratch, op op, Optimizer<T> optimizer,
                                       const step *step)
{
    uint32_t channel = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    enter();
    if (channel >= op.input.channels)
        return;
    double2 total = scratch.total(channel);
    if (threadIdx.x % WARP)
        return;
    auto weight = optimizer.fetch_one(op.weight + channel),
         bias = optimizer.fetch_one(op.bias + channel);
    batchnorm_gradient gradient =
        batchnorm_gradient_of(total.x, total.y, double(step->count) * scratch.pixels,
                              scratch(BatchnormScratch::CENTRE, channel),
                              scratch(BatchnormScratch::INVERSE, channel), weight.weight);
    scratch(BatchnormScratch::BACK_GAIN, channel) = gradient.gain;
    scratch(BatchnormScratch::BACK_OFFSET, channel) = gradient.offset;
    optimizer.apply_one(step->update, op.weight + channel, gradient.weight, weight);
    optimizer.apply_one(step->update, op.bias + channel, gradient.bias, bias);
}

/* The outputs; or, given their gradient, the inputs' gradient. */
template <class T> struct Mapped {
    BatchnormScratch scratch;
    const T *inputs, *gradient;

    DEVICE Vec8 figure(int which, uint32_t column) const
    {
        return reinterpret_cast<const Packed<float> &>(scratch(which, column)).unpacked();
    }
    DEVICE Vec8 operator()(const step &step, uint32_t row, uint32_t column) const
    {
        if (row >= step.count * scratch.pixels)
            return {};
        Vec8 vec = load_vec8(inputs + row * scratch.pitch + column);
        Vec8 centre = figure(BatchnormScratch::CENTRE, column);
        Vec8 gain = figure(gradient ? BatchnormScratch::BACK_GAIN : BatchnormScratch::GAIN, column);
        Vec8 offset =
            figure(gradient ? BatchnormScratch::BACK_OFFSET : BatchnormScratch::OFFSET, column);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            vec[i] = (vec[i] - centre[i]) * gain[i] + offset[i];
        if (gradient) {
            Vec8 direct = load_vec8(gradient + row * scratch.pitch + column);
            gain = figure(BatchnormScratch::GAIN, column);
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] += direct[i] * gain[i];
        }
        return vec;
    }
};

template <class T>
static void sum(const queue &queue, const BatchnormScratch &scratch, const T *a, const T *b)
{
    dim3 blocks(ceil_div(scratch.pitch, scratch.vecs_along * VEC8), scratch.blocks);
    launch(queue, ORDER_AFTER, sum_channels<T>, blocks, THREADS, 0, scratch, a, b, queue.step);
}

void batchnorm_forward(const queue *queue, const device_parameters *parameters, const op *op,
                       bool training)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        BatchnormScratch scratch(*queue, *op);
        const T *inputs = static_cast<const T *>(op->inputs);
        if (training && op->learns)
            sum(*queue, scratch, inputs, inputs);
        launch(*queue, ORDER_AFTER, settle_forward<T>, ceil_div(scratch.pitch, THREADS / WARP),
               THREADS, 0, scratch, *op, Master<T>(*parameters), queue->step);
        map(*queue, op->input, Mapped<T>{scratch, inputs, nullptr}, Forward<T>(*op));
    });
}

void batchnorm_backward(const queue *queue, const device_parameters *parameters, const op *op,
                        const gradient_sink *sink)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        BatchnormScratch scratch(*queue, *op);
        const T *inputs = static_cast<const T *>(op->inputs),
                *gradient = static_cast<const T *>(op->gradient);
        if (op->learns) {
            sum(*queue, scratch, gradient, inputs);
            launch(*queue, ORDER_AFTER, settle_backward<T>, ceil_div(scratch.pitch, THREADS / WARP),
                   THREADS, 0, scratch, *op, Optimizer<T>(*parameters), queue->step);
        }
        if (sink)
            map(*queue, op->input, Mapped<T>{scratch, inputs, gradient},
                Backward<T>(*sink, scratch.pitch));
    });
}
