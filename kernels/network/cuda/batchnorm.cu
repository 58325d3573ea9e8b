/*
 * Batch normalisation's statistics, each way. Blocks sum their pixels, unless a convolution has
 * done so already, and a warp for each channel adds those sums up and works out the channel's
 * figures.
 */
#include <algorithm>

#include "kernels/network/batchnorm.h"
#include "kernels/network/cuda/batchnorm.cuh"

constexpr uint32_t THREADS = 256, PIXELS_AT_ONCE = 4, MOST_VEC8S_ALONG = 8;

/* Unused, but it keeps the blocks from all starting on the first multiprocessor to be free. */
constexpr size_t SETTLING_BYTES = MOST_SHARED_BYTES;

size_t batchnorm_scratch(const op *op)
{
    return size_t(op->input.pitch) *
           (BatchnormScratch::FIGURES + MOST_BATCHNORM_BLOCKS * sizeof(double2) / sizeof(float));
}

/* For each channel, the sums of `a` and of `a` times `b`. A block takes `along` vec8s of them. */
template <class T>
static __global__ void sum_channels(BatchnormScratch scratch, const T *a, const T *b,
                                    uint32_t pixels, uint32_t along, const step *step)
{
    using Sum = std::conditional_t<std::is_same_v<T, float>, double, float>;
    __shared__ Sum parts[2][THREADS * VEC8];
    uint32_t down = THREADS / along, first = blockIdx.x * along * VEC8, apart = gridDim.y * down;
    uint32_t column = first + threadIdx.x % along * VEC8, rows = step->count * pixels;
    enter();

    Sum plain[VEC8] = {}, products[VEC8] = {};
    for (uint32_t top = blockIdx.y * down + threadIdx.x / along;
         top < rows && column < scratch.pitch; top += PIXELS_AT_ONCE * apart) {
        Packed<T> as[PIXELS_AT_ONCE] = {}, bs[PIXELS_AT_ONCE] = {};
        UNROLLED
        for (uint32_t j = 0, row = top; j < PIXELS_AT_ONCE; j++, row += apart) {
            if (row < rows)
                as[j] = fetch_vec8(a + row * scratch.pitch + column);
            if (row < rows && a != b)
                bs[j] = fetch_vec8(b + row * scratch.pitch + column);
        }
        UNROLLED
        for (uint32_t j = 0; j < PIXELS_AT_ONCE; j++) {
            Vec8 one = as[j].unpacked(), other = a == b ? one : bs[j].unpacked();
            UNROLLED
            for (int i = 0; i < VEC8; i++) {
                plain[i] += one[i];
                products[i] += Sum(one[i]) * other[i];
            }
        }
    }
    UNROLLED
    for (int i = 0; i < VEC8; i++) {
        parts[0][threadIdx.x * VEC8 + i] = plain[i];
        parts[1][threadIdx.x * VEC8 + i] = products[i];
    }
    __syncthreads();

    if (threadIdx.x < along * VEC8 && first + threadIdx.x < scratch.pitch) {
        double2 total = {};
#pragma unroll 8
        for (uint32_t place = threadIdx.x; place < THREADS * VEC8; place += along * VEC8)
            total = {total.x + parts[0][place], total.y + parts[1][place]};
        scratch.sums[(first + threadIdx.x) * gridDim.y + blockIdx.y] = total;
    }
}

/* Returns the number of blocks that have left sums. */
template <class T>
static uint32_t sum(const queue &queue, const op &op, layout layout, const void *a, const void *b)
{
    uint32_t along = 1, pixels = layout_pixels(layout);
    while (along < MOST_VEC8S_ALONG && along * VEC8 < layout.pitch)
        along *= 2;
    dim3 blocks(ceil_div(layout.pitch, along * VEC8),
                std::min<uint32_t>(ceil_div(queue.rows * pixels, THREADS / along * PIXELS_AT_ONCE),
                                   MOST_BATCHNORM_BLOCKS));
    launch(queue, ORDER_AFTER, sum_channels<T>, blocks, THREADS, 0, BatchnormScratch(op),
           static_cast<const T *>(a), static_cast<const T *>(b), pixels, along, queue.step);
    return blocks.y;
}

static DEVICE double2 total_of(const BatchnormScratch &scratch, uint32_t blocks, uint32_t channel)
{
    double2 parts[MOST_BATCHNORM_BLOCKS / WARP] = {}, total = {};
    UNROLLED
    for (uint32_t i = 0, block = threadIdx.x % WARP; i < MOST_BATCHNORM_BLOCKS / WARP;
         i++, block += WARP)
        if (block < blocks)
            parts[i] = __ldcg(scratch.sums + channel * blocks + block);
    for (double2 part : parts)
        total = {total.x + part.x, total.y + part.y};
    return {sum_of_lanes(total.x), sum_of_lanes(total.y)};
}

template <class T>
static __global__ void settle_forward(BatchnormScratch scratch, uint32_t blocks, op op,
                                      Master<T> master, const step *step)
{
    const struct step now = *step;
    uint32_t channel = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    enter();
    if (channel >= op.input.channels)
        return;
    float *mean = op.statistics + channel, *variance = mean + op.input.channels;
    spread running = {__ldcg(mean), __ldcg(variance)}, spread = running;
    float weight = master.get(op.weight + channel), bias = master.get(op.bias + channel);
    double2 total = total_of(scratch, blocks, channel);
    if (threadIdx.x % WARP)
        return;
    if (blocks && now.count) {
        spread = spread_of(total.x, total.y, double(now.count) * layout_pixels(op.input));
        follow_spread(&running.mean, &running.variance, spread, now.statistics_rate);
        *mean = running.mean;
        *variance = running.variance;
    }
    float inverse = inverse_deviation(spread.variance);
    scratch(BatchnormScratch::CENTRE, channel) = spread.mean;
    scratch(BatchnormScratch::INVERSE, channel) = inverse;
    scratch(BatchnormScratch::GAIN, channel) = inverse * weight;
    scratch(BatchnormScratch::OFFSET, channel) = bias;
}

template <class T>
static __global__ void settle_backward(BatchnormScratch scratch, uint32_t blocks, op op,
                                       Optimizer<T> optimizer, const step *step)
{
    const struct step now = *step;
    uint32_t channel = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    enter();
    if (channel >= op.input.channels)
        return;
    auto weight = optimizer.fetch_one(op.weight + channel),
         bias = optimizer.fetch_one(op.bias + channel);
    float centre = scratch(BatchnormScratch::CENTRE, channel),
          inverse = scratch(BatchnormScratch::INVERSE, channel);
    double2 total = total_of(scratch, blocks, channel);
    if (threadIdx.x % WARP)
        return;
    batchnorm_gradient gradient =
        batchnorm_gradient_of(total.x, total.y, double(now.count) * layout_pixels(op.input), centre,
                              inverse, weight.weight);
    scratch(BatchnormScratch::BACK_GAIN, channel) = gradient.gain;
    scratch(BatchnormScratch::BACK_OFFSET, channel) = gradient.offset;
    optimizer.apply_one(now.update, op.weight + channel, gradient.weight, weight);
    optimizer.apply_one(now.update, op.bias + channel, gradient.bias, bias);
}

void batchnorm_forward(const queue *queue, const device_parameters *parameters, const op *op,
                       bool training)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        uint32_t blocks = !training || !op->learns ? 0
                          : op->input_sums.blocks
                              ? op->input_sums.blocks
                              : sum<T>(*queue, *op, op->input, op->inputs, op->inputs);
        launch(*queue, ORDER_AFTER, settle_forward<T>, ceil_div(op->input.pitch, THREADS / WARP),
               THREADS, SETTLING_BYTES, BatchnormScratch(*op), blocks, *op, Master<T>(*parameters),
               queue->step);
    });
    (op->downsamples ? normalise_pooled : normalise)(*queue, *op);
}

void batchnorm_backward(const queue *queue, const device_parameters *parameters, const op *op,
                        const gradient_sink *sink)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        if (!op->learns)
            return;
        uint32_t blocks = op->gradient_sums.blocks
                              ? op->gradient_sums.blocks
                              : sum<T>(*queue, *op, op->output, op->gradient,
                                       op->downsamples ? op->picked : op->inputs);
        launch(*queue, ORDER_AFTER, settle_backward<T>, ceil_div(op->input.pitch, THREADS / WARP),
               THREADS, SETTLING_BYTES, BatchnormScratch(*op), blocks, *op,
               Optimizer<T>(*parameters), queue->step);
    });
    if (sink)
        (op->downsamples ? normalise_pooled_backward : normalise_backward)(*queue, *op, *sink);
}
