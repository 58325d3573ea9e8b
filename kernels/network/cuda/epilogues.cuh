/*
 * What becomes of a result, a vec8 at a time, while it is still in registers.
 *
 * fetch() starts the loads that a vec8 will need, and apply() uses them, so that a kernel can
 * put its own work between the two. An op's values are a matrix with a row for each pixel of the
 * batch, and a column for each channel. SUMS is false in a kernel that can meet no residual sum,
 * and has no time to ask.
 */
#ifndef NETWORK_CUDA_EPILOGUES_CUH
#define NETWORK_CUDA_EPILOGUES_CUH

#include "kernels/network/cuda/optimizer.cuh"

template <class Function> DEVICE Vec8 each_of(Vec8 vec, nonlinearity kind, Function function)
{
    auto all = [&](nonlinearity known) {
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            vec[i] = function(known, vec[i]);
        return vec;
    };
    return kind == ACTIVATION_GELU      ? all(ACTIVATION_GELU)
           : kind == ACTIVATION_SIGMOID ? all(ACTIVATION_SIGMOID)
                                        : all(ACTIVATION_TANH);
}

/* Out of line, so that the kernels' code stays short for ReLU, and quick to reach the SM. */
static __device__ __noinline__ Vec8 smooth_activation(nonlinearity function, Vec8 vec)
{
    return each_of(vec, function, [](nonlinearity known, float x) { return activate(known, x); });
}

static __device__ __noinline__ Vec8 smooth_slope(nonlinearity function, Vec8 vec)
{
    return each_of(vec, function,
                   [](nonlinearity known, float x) { return activation_slope(known, x); });
}

DEVICE void drop(Vec8 &vec, activation activation, const step &step, uint32_t place)
{
    uint32_t key = dropout_key(activation, &step);
    UNROLLED
    for (int i = 0; i < VEC8; i++)
        vec[i] *= dropout_gain(activation, key, place + i);
}

/* Keeps the larger of each pair, and notes `place` where that is the newcomer. */
DEVICE void keep_larger(Vec8 &most, Packed<uint8_t> &argmax, const Vec8 &newcomer, uint32_t place,
                        bool is_first = false)
{
    UNROLLED
    for (int i = 0; i < VEC8; i++) {
        bool wins = is_first || newcomer[i] > most[i];
        argmax.set_if(wins, i, place);
        most[i] = wins ? newcomer[i] : most[i];
    }
}

DEVICE Vec8 chosen(const Vec8 &gradient, const Packed<uint8_t> &argmax, uint32_t place)
{
    Vec8 vec;
    UNROLLED
    for (int i = 0; i < VEC8; i++)
        vec[i] = argmax[i] == place ? gradient[i] : 0;
    return vec;
}

/* The residual sum and activation. A product first pools each FOLD of its rows into one. */
template <class T, int FOLD = 1, bool SUMS = true> struct Forward {
    static constexpr int fold = FOLD;
    static constexpr bool takes_row_sums = false;
    using Fetched = Packed<T>; /* the addend */

    struct activation activation;
    uint32_t channels, pitch;
    const T *addend;
    T *outputs, *preactivation;
    float *exact;
    uint8_t *argmax;

    Forward(const op &op)
        : activation(op.activation), channels(op.output.channels), pitch(op.output.pitch),
          addend(static_cast<const T *>(op.addend)), outputs(static_cast<T *>(op.outputs)),
          preactivation(static_cast<T *>(op.preactivation)), exact(op.exact), argmax(op.argmax)
    {
    }
    /* As below batch normalisation. In the copy, a compiler can see that there is nothing to do. */
    DEVICE bool is_usual() const
    {
        return !activation.sum && !activation.function && !activation.drop_below && !exact &&
               preactivation == outputs;
    }
    DEVICE Forward as_usual() const
    {
        Forward copy = *this;
        copy.activation = {};
        copy.preactivation = outputs;
        copy.exact = nullptr;
        return copy;
    }
    DEVICE void prefetch(uint32_t row, uint32_t column) const
    {
        if (activation.sum != SUM_NONE)
            prefetch_line(addend + row * pitch + column);
    }
    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        return SUMS && activation.sum != SUM_NONE ? fetch_vec8(addend + row * pitch + column)
                                                  : Fetched{};
    }
    DEVICE void store_argmax(uint32_t row, uint32_t column, const Packed<uint8_t> &places) const
    {
        store_vec8(argmax + row * pitch + column, places);
    }
    DEVICE Vec8 apply(const step &step, uint32_t row, uint32_t column, Vec8 vec,
                      const Fetched &added) const
    {
        uint32_t place = row * pitch + column, plain_place = row * channels + column;
        int present = int(channels - column);
        if (SUMS && activation.sum == SUM_FIRST)
            vec += added.unpacked();
        if (preactivation != outputs)
            store_vec8(preactivation + place, vec);
        if (activation.function == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] = activate(ACTIVATION_RELU, vec[i]);
        } else if (activation.function != ACTIVATION_NONE) {
            vec = smooth_activation(activation.function, vec);
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] = i < present ? vec[i] : 0;
        }
        if (has_dropout(activation, &step))
            drop(vec, activation, step, plain_place);
        if (SUMS && activation.sum == SUM_LAST)
            vec += added.unpacked();
        store_vec8(outputs + place, vec);
        if (exact) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                if (i < present)
                    exact[plain_place + i] = vec[i];
        }
        return vec;
    }
};

/* The same, after the bias. */
template <class T, int FOLD = 1, bool SUMS = true> struct BiasedForward : Forward<T, FOLD, SUMS> {
    using Rest = Forward<T, FOLD, SUMS>;
    struct Fetched {
        typename Master<T>::Fetched biases;
        typename Rest::Fetched rest;
    };

    Master<T> master;
    uint32_t bias;

    BiasedForward(const op &op, const device_parameters &all) : Rest(op), master(all), bias(op.bias)
    {
    }
    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        return {master.fetch(bias + column), Rest::fetch(row, column)};
    }
    DEVICE Vec8 apply(const step &step, uint32_t row, uint32_t column, Vec8 vec,
                      const Fetched &fetched) const
    {
        vec += fetched.biases.unpacked();
        return Rest::apply(step, row, column, vec, fetched.rest);
    }
};

/* A gradient_sink: the sum of an op's readers' gradients, and the way back from there. */
template <class T, bool SUMS = true> struct Backward {
    static constexpr int fold = 1;
    static constexpr bool takes_row_sums = false;
    struct Fetched {
        Packed<T> preactivation, partial;
        Packed<uint8_t> argmax;
    };

    struct activation activation = {};
    bool unpools = false;
    uint32_t stride; /* a dense op above sees all of an image's pixels as one row */
    uint32_t channels, unpooled_height, unpooled_width;
    Divisor pitch, width, height;
    const T *partial, *preactivation;
    const uint8_t *argmax;
    T *output_gradient, *result;

    Backward(const gradient_sink &sink, uint32_t columns)
        : stride(columns), channels(sink.op->output.channels),
          unpooled_height(sink.op->unpooled.height), unpooled_width(sink.op->unpooled.width),
          pitch(sink.op->output.pitch), width(sink.op->output.width),
          height(sink.op->output.height), partial(static_cast<const T *>(sink.partial)),
          preactivation(static_cast<const T *>(sink.op->preactivation)), argmax(sink.op->argmax),
          output_gradient(static_cast<T *>(sink.output_gradient)),
          result(static_cast<T *>(sink.result))
    {
        if (sink.completes) {
            activation = sink.op->activation;
            unpools = sink.op->pools;
        }
    }
    DEVICE bool is_usual() const
    {
        return !activation.drop_below && !unpools;
    }
    DEVICE Backward as_usual() const
    {
        Backward copy = *this;
        copy.activation.drop_below = 0;
        copy.unpools = false;
        return copy;
    }
    DEVICE void prefetch(uint32_t row, uint32_t column) const
    {
        if (partial)
            prefetch_line(partial + row * stride + column);
        if (activation.function != ACTIVATION_NONE)
            prefetch_line(preactivation + row * stride + column);
    }
    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        Fetched fetched = {};
        if (SUMS && partial)
            fetched.partial = fetch_vec8(partial + row * stride + column);
        if (activation.function != ACTIVATION_NONE)
            fetched.preactivation = fetch_vec8(preactivation + row * stride + column);
        if (unpools)
            fetched.argmax = fetch_vec8(argmax + row * stride + column);
        return fetched;
    }
    DEVICE Vec8 apply(const step &step, uint32_t row, uint32_t column, Vec8 vec,
                      const Fetched &fetched) const
    {
        uint32_t place = row * stride + column, pixel = place, channel = pitch.peel(pixel);
        if (SUMS && partial)
            vec += fetched.partial.unpacked();
        if (SUMS && output_gradient)
            store_vec8(output_gradient + place, vec);
        Vec8 before = fetched.preactivation.unpacked();
        if (activation.function == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] *= activation_slope(ACTIVATION_RELU, before[i]);
        } else if (activation.function != ACTIVATION_NONE) {
            Vec8 slopes = smooth_slope(activation.function, before);
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] *= slopes[i];
        }
        if (has_dropout(activation, &step))
            drop(vec, activation, step, pixel * channels + channel);
        if (!unpools) {
            store_vec8(result + place, vec);
            return vec;
        }
        uint32_t x = 2 * width.peel(pixel), y = 2 * height.peel(pixel);
        uint32_t corner = (pixel * unpooled_height + y) * unpooled_width + x;
        UNROLLED
        for (uint32_t i = 0; i < 4; i++)
            store_vec8(result + (corner + i / 2 * unpooled_width + i % 2) * pitch.value + channel,
                       chosen(vec, fetched.argmax, i));
        return vec;
    }
};

/* For a weight gradient. The sums of its left operand's rows are the bias's gradient. */
template <class T> struct UpdateWeights {
    static constexpr int fold = 1;
    static constexpr bool takes_row_sums = true;
    using Fetched = typename Optimizer<T>::Fetched;

    Optimizer<T> optimizer;
    uint32_t weight, bias, stride;
    bool bias_cancels; /* and then its sum need not have been taken */

    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        return optimizer.fetch(weight + row * stride + column);
    }
    DEVICE void apply(const step &step, uint32_t row, uint32_t column, const Vec8 &vec,
                      const Fetched &state) const
    {
        optimizer.apply(step.update, weight + row * stride + column, vec, state);
    }
    DEVICE OptimizerState fetch_for_sum(uint32_t row) const
    {
        return optimizer.fetch_one(bias + row);
    }
    DEVICE void apply_sum(const step &step, uint32_t row, float sum, OptimizerState state) const
    {
        optimizer.apply_one(step.update, bias + row, bias_cancels ? 0 : sum, state);
    }
};

#endif
