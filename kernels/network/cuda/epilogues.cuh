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

/* Out of line, so that the kernels' code stays short for ReLU, and quick to reach the SM. */
static __device__ __noinline__ float activate_slowly(nonlinearity function, float x)
{
    return activate(function, x);
}

static __device__ __noinline__ float slope_slowly(nonlinearity function, float x)
{
    return activation_slope(function, x);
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
        argmax.value[i] = wins ? place : argmax.value[i];
        most[i] = wins ? newcomer[i] : most[i];
    }
}

DEVICE Vec8 chosen(const Vec8 &gradient, const Packed<uint8_t> &argmax, uint32_t place)
{
    Vec8 vec;
    UNROLLED
    for (int i = 0; i < VEC8; i++)
        vec[i] = argmax.value[i] == place ? gradient[i] : 0;
    return vec;
}

/* The bias, residual sum and activation. A product first pools each FOLD of its rows into one. */
template <class T, int FOLD = 1, bool SUMS = true> struct Forward {
    static constexpr int fold = FOLD;
    static constexpr bool takes_row_sums = false;
    using Fetched = typename Master<T>::Fetched;

    struct activation activation;
    uint32_t channels, pitch, bias;
    bool biased;
    Master<T> master;
    const T *addend;
    T *outputs, *preactivation;
    float *exact;
    uint8_t *argmax;

    Forward(const op &op, const device_parameters &all = {})
        : activation(op.activation), channels(op.output.channels), pitch(op.output.pitch),
          bias(op.bias), biased(all.count > 0), master(all),
          addend(static_cast<const T *>(op.addend)), outputs(static_cast<T *>(op.outputs)),
          preactivation(static_cast<T *>(op.preactivation)), exact(op.exact), argmax(op.argmax)
    {
    }
    DEVICE Fetched fetch(uint32_t, uint32_t column) const
    {
        return biased ? master.fetch(bias + column) : Fetched{};
    }
    DEVICE void store_argmax(uint32_t row, uint32_t column, const Packed<uint8_t> &places) const
    {
        store_vec8(argmax + row * pitch + column, places);
    }
    DEVICE Vec8 apply(const step &step, uint32_t row, uint32_t column, Vec8 vec,
                      const Fetched &biases) const
    {
        uint32_t place = row * pitch + column, plain_place = row * channels + column;
        int present = int(channels - column);
        vec += biases.unpacked();
        if (SUMS && activation.sum == SUM_FIRST)
            vec += load_vec8(addend + place);
        if (preactivation != outputs)
            store_vec8(preactivation + place, vec);
        if (activation.function == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] = activate(ACTIVATION_RELU, vec[i]);
        } else if (activation.function != ACTIVATION_NONE) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] = i < present ? activate_slowly(activation.function, vec[i]) : 0;
        }
        if (has_dropout(activation, &step))
            drop(vec, activation, step, plain_place);
        if (SUMS && activation.sum == SUM_LAST)
            vec += load_vec8(addend + place);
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

/* A gradient_sink: the sum of an op's readers' gradients, and the way back from there. */
template <class T, bool SUMS = true> struct Backward {
    static constexpr int fold = 1;
    static constexpr bool takes_row_sums = false;
    struct Fetched {
        Packed<T> preactivation;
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
    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        Fetched fetched = {};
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
            vec += load_vec8(partial + place);
        if (SUMS && output_gradient)
            store_vec8(output_gradient + place, vec);
        Vec8 before = fetched.preactivation.unpacked();
        if (activation.function == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] *= activation_slope(ACTIVATION_RELU, before[i]);
        } else if (activation.function != ACTIVATION_NONE) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] *= slope_slowly(activation.function, before[i]);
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
        optimizer.apply_one(step.update, bias + row, sum, state);
    }
};

#endif
