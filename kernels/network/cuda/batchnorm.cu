/*
 * Batch normalisation, each way in three kernels: blocks sum their pixels, a warp for each channel
 * adds those sums up and works out the channel's map, and the map is applied.
 */
#include <algorithm>

#include "kernels/network/batchnorm.h"
#include "kernels/network/cuda/map.cuh"

constexpr uint32_t THREADS = 256, LEAST_PIXELS_A_THREAD = 8;

/* A unit's scratch. Padding channels keep their zeros. */
struct Ledger {
    enum { CENTRE, INVERSE, GAIN, OFFSET, BACK_GAIN, BACK_OFFSET, FIGURES };
    float *figures; /* [figure][channel] */
    double2 *sums;  /* [block][channel] */
    uint32_t pitch, pixels;
    uint32_t octets_along = 1; /* that one block takes */
    uint32_t blocks;

    Ledger(const queue &queue, const unit &unit)
        : figures(unit.scratch),
          sums(reinterpret_cast<double2 *>(unit.scratch + FIGURES * unit.input.pitch)),
          pitch(unit.input.pitch), pixels(layout_pixels(unit.input))
    {
        while (octets_along < WARP && octets_along * OCTET < pitch)
            octets_along *= 2;
        blocks = std::min<uint32_t>(
            ceil_div(queue.rows * pixels, THREADS / octets_along * LEAST_PIXELS_A_THREAD),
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

size_t batchnorm_scratch(const unit *unit)
{
    return size_t(unit->input.pitch) *
           (Ledger::FIGURES + MOST_BATCHNORM_BLOCKS * sizeof(double2) / sizeof(float));
}

/* For each channel, the sums of `a` and of `a` times `b`. */
template <class T>
static __global__ void sum_channels(Ledger ledger, const T *a, const T *b, const step *step)
{
    __shared__ double2 parts[THREADS * OCTET];
    uint32_t along = ledger.octets_along, down = THREADS / along,
             first = blockIdx.x * along * OCTET;
    uint32_t column = first + threadIdx.x % along * OCTET, rows = step->count * ledger.pixels;
    enter();

    double2 mine[OCTET] = {};
    for (uint32_t row = blockIdx.y * down + threadIdx.x / along;
         row < rows && column < ledger.pitch; row += gridDim.y * down) {
        Octet as = load_octet(a + row * ledger.pitch + column);
        Octet bs = a == b ? as : load_octet(b + row * ledger.pitch + column);
        UNROLLED
        for (int i = 0; i < OCTET; i++)
            mine[i] = {mine[i].x + as[i], mine[i].y + double(as[i]) * bs[i]};
    }
    UNROLLED
    for (int i = 0; i < OCTET; i++)
        parts[threadIdx.x * OCTET + i] = mine[i];
    __syncthreads();

    if (threadIdx.x < along * OCTET && first + threadIdx.x < ledger.pitch) {
        double2 total = {};
        for (uint32_t place = threadIdx.x; place < THREADS * OCTET; place += along * OCTET)
            total = {total.x + parts[place].x, total.y + parts[place].y};
        ledger.sums[blockIdx.y * ledger.pitch + first + threadIdx.x] = total;
    }
}

template <class T>
static __global__ void settle_forward(Ledger ledger, unit unit, Master<T> master, const step *step)
{
    uint32_t channel = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    enter();
    if (channel >= unit.input.channels)
        return;
    double2 total = step->training ? ledger.total(channel) : double2{};
    if (threadIdx.x % WARP)
        return;
    float *mean = unit.statistics + channel, *variance = mean + unit.input.channels;
    spread spread = {*mean, *variance};
    if (step->training) {
        spread = spread_of(total.x, total.y, double(step->count) * ledger.pixels);
        follow_spread(mean, variance, spread, step->statistics_rate);
    }
    float inverse = inverse_deviation(spread.variance);
    ledger(Ledger::CENTRE, channel) = spread.mean;
    ledger(Ledger::INVERSE, channel) = inverse;
    ledger(Ledger::GAIN, channel) = inverse * master.get(unit.weight + channel);
    ledger(Ledger::OFFSET, channel) = master.get(unit.bias + channel);
}

template <class T>
static __global__ void settle_backward(Ledger ledger, unit unit, Optimizer<T> optimizer,
                                       const step *step)
{
    uint32_t channel = (blockIdx.x * THREADS + threadIdx.x) / WARP;
    enter();
    if (channel >= unit.input.channels)
        return;
    double2 total = ledger.total(channel);
    if (threadIdx.x % WARP)
        return;
    auto weight = optimizer.fetch_one(unit.weight + channel),
         bias = optimizer.fetch_one(unit.bias + channel);
    batchnorm_gradient gradient = batchnorm_gradient_of(
        total.x, total.y, double(step->count) * ledger.pixels, ledger(Ledger::CENTRE, channel),
        ledger(Ledger::INVERSE, channel), weight.weight);
    ledger(Ledger::BACK_GAIN, channel) = gradient.gain;
    ledger(Ledger::BACK_OFFSET, channel) = gradient.offset;
    optimizer.apply_one(step->update, unit.weight + channel, gradient.weight, weight);
    optimizer.apply_one(step->update, unit.bias + channel, gradient.bias, bias);
}

/* The outputs; or, given their gradient, the inputs' gradient. */
template <class T> struct Mapped {
    Ledger ledger;
    const T *inputs, *gradient;

    DEVICE Octet figure(int which, uint32_t column) const
    {
        return reinterpret_cast<const Packed<float> &>(ledger(which, column)).unpacked();
    }
    DEVICE Octet operator()(const step &step, uint32_t row, uint32_t column) const
    {
        if (row >= step.count * ledger.pixels)
            return {};
        Octet octet = load_octet(inputs + row * ledger.pitch + column);
        Octet centre = figure(Ledger::CENTRE, column);
        Octet gain = figure(gradient ? Ledger::BACK_GAIN : Ledger::GAIN, column);
        Octet offset = figure(gradient ? Ledger::BACK_OFFSET : Ledger::OFFSET, column);
        UNROLLED
        for (int i = 0; i < OCTET; i++)
            octet[i] = (octet[i] - centre[i]) * gain[i] + offset[i];
        if (gradient) {
            Octet direct = load_octet(gradient + row * ledger.pitch + column);
            gain = figure(Ledger::GAIN, column);
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                octet[i] += direct[i] * gain[i];
        }
        return octet;
    }
};

template <class T> static void sum(const queue &queue, const Ledger &ledger, const T *a, const T *b)
{
    dim3 blocks(ceil_div(ledger.pitch, ledger.octets_along * OCTET), ledger.blocks);
    launch(queue, ORDER_AFTER, sum_channels<T>, blocks, THREADS, 0, ledger, a, b, queue.step);
}

void batchnorm_forward(const queue *queue, const parameters *parameters, const unit *unit,
                       bool training)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        Ledger ledger(*queue, *unit);
        const T *inputs = static_cast<const T *>(unit->inputs);
        if (training)
            sum(*queue, ledger, inputs, inputs);
        launch(*queue, ORDER_AFTER, settle_forward<T>, ceil_div(ledger.pitch, THREADS / WARP),
               THREADS, 0, ledger, *unit, Master<T>(*parameters), queue->step);
        map(*queue, unit->input, Mapped<T>{ledger, inputs, nullptr}, Forward<T>(*unit));
    });
}

void batchnorm_backward(const queue *queue, const parameters *parameters, const unit *unit,
                        const struct unit *below)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        Ledger ledger(*queue, *unit);
        const T *inputs = static_cast<const T *>(unit->inputs),
                *gradient = static_cast<const T *>(unit->gradient);
        sum(*queue, ledger, gradient, inputs);
        launch(*queue, ORDER_AFTER, settle_backward<T>, ceil_div(ledger.pitch, THREADS / WARP),
               THREADS, 0, ledger, *unit, Optimizer<T>(*parameters), queue->step);
        if (below)
            map(*queue, unit->input, Mapped<T>{ledger, inputs, gradient},
                Backward<T>(*below, ledger.pitch));
    });
}
