/*
 * What becomes of a result, a vec8 at a time, while it is still in registers.
 *
 * fetch() starts the loads that a vec8 will need, and apply() uses them, so that a kernel can
 * put its own work between the two. An op's values are a matrix with a row for each pixel of the
 * batch, and a column for each channel.
 */
#ifndef NETWORK_CUDA_EPILOGUES_CUH
#define NETWORK_CUDA_EPILOGUES_CUH

#include "kernels/network/cuda/device.cuh"
#include "kernels/network/master-weights.h"

/* The master weights, whichever way they are stored. */
template <class T> struct Master;

template <> struct Master<float> {
    using Fetched = Packed<float>;
    float *weights;

    Master(const parameters &all) : weights(static_cast<float *>(all.weights))
    {
    }
    DEVICE Fetched fetch(uint32_t place) const
    {
        return fetch_vec8(weights + place);
    }
    DEVICE void store(uint32_t place, const Vec8 &vec) const
    {
        store_vec8(weights + place, vec);
    }
    DEVICE float get(uint32_t place) const
    {
        return __ldcg(weights + place);
    }
    DEVICE void set(uint32_t place, float value) const
    {
        weights[place] = value;
    }
};

template <> struct Master<bf16> {
    struct Fetched {
        Packed<uint16_t> rounded;
        Packed<int16_t> remainders;

        DEVICE Vec8 unpacked() const
        {
            Vec8 vec;
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] = split_joined(rounded.value[i], remainders.value[i]);
            return vec;
        }
    };
    uint16_t *rounded;
    int16_t *remainders;

    Master(const parameters &all)
        : rounded(static_cast<uint16_t *>(all.weights)), remainders(all.remainders)
    {
    }
    DEVICE Fetched fetch(uint32_t place) const
    {
        return {fetch_vec8(rounded + place), fetch_vec8(remainders + place)};
    }
    DEVICE void store(uint32_t place, const Vec8 &vec) const
    {
        Fetched halves;
        UNROLLED
        for (int i = 0; i < VEC8; i++) {
            halves.rounded.value[i] = split_rounded(vec[i]);
            halves.remainders.value[i] = split_remainder(vec[i]);
        }
        store_vec8(rounded + place, halves.rounded);
        store_vec8(remainders + place, halves.remainders);
    }
    DEVICE float get(uint32_t place) const
    {
        return split_joined(__ldcg(rounded + place), __ldcg(remainders + place));
    }
    DEVICE void set(uint32_t place, float value) const
    {
        rounded[place] = split_rounded(value);
        remainders[place] = split_remainder(value);
    }
};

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
DEVICE void keep_larger(Vec8 &most, Packed<uint8_t> &argmax, const Vec8 &newcomer, uint32_t place)
{
    UNROLLED
    for (int i = 0; i < VEC8; i++) {
        argmax.value[i] = newcomer[i] > most[i] ? place : argmax.value[i];
        most[i] = newcomer[i] > most[i] ? newcomer[i] : most[i];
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

/* The bias and the activation. A product first pools each FOLD of its rows into one. */
template <class T, int FOLD = 1> struct Forward {
    static constexpr int fold = FOLD;
    static constexpr bool takes_row_sums = false;
    using Fetched = typename Master<T>::Fetched;

    op self;
    Master<T> master; /* empty where there is no bias to add */
    bool biased;

    Forward(const op &op) : self(op), master(parameters{}), biased(false)
    {
    }
    Forward(const op &op, const parameters &all) : self(op), master(all), biased(true)
    {
    }
    DEVICE Fetched fetch(uint32_t, uint32_t column) const
    {
        return biased ? master.fetch(self.bias + column) : Fetched{};
    }
    DEVICE void store_argmax(uint32_t row, uint32_t column, const Packed<uint8_t> &argmax) const
    {
        store_vec8(self.argmax + row * self.output.pitch + column, argmax);
    }
    DEVICE Vec8 apply(const step &step, uint32_t row, uint32_t column, Vec8 vec,
                      const Fetched &bias) const
    {
        uint32_t place = row * self.output.pitch + column;
        uint32_t plain_place = row * self.output.channels + column;
        int present = int(self.output.channels - column);
        vec += bias.unpacked();
        if (self.activation.function == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] = activate(ACTIVATION_RELU, vec[i]);
        } else if (needs_preactivation(self.activation)) {
            store_vec8(static_cast<T *>(self.preactivation) + place, vec);
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] = i < present ? activate_slowly(self.activation.function, vec[i]) : 0;
        }
        if (has_dropout(self.activation, &step))
            drop(vec, self.activation, step, plain_place);
        store_vec8(static_cast<T *>(self.outputs) + place, vec);
        if (self.exact) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                if (i < present)
                    self.exact[plain_place + i] = vec[i];
        }
        return vec;
    }
};

/* From the gradient of an op's outputs back through its activation, and a convolution's pooling. */
template <class T> struct Backward {
    static constexpr int fold = 1;
    static constexpr bool takes_row_sums = false;
    struct Fetched {
        Packed<T> preactivation;
        Packed<uint8_t> argmax;
    };

    op self;
    uint32_t stride; /* a dense op above sees all of an image's pixels as one row */
    Divisor pitch, width, height;

    Backward(const op &op, uint32_t columns)
        : self(op), stride(columns), pitch(op.output.pitch), width(op.output.width),
          height(op.output.height)
    {
    }
    DEVICE bool unpools() const
    {
        return self.kernel && self.window > 1;
    }
    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        Fetched fetched = {};
        if (self.activation.function != ACTIVATION_NONE)
            fetched.preactivation =
                fetch_vec8(static_cast<const T *>(self.preactivation) + row * stride + column);
        if (unpools())
            fetched.argmax = fetch_vec8(self.argmax + row * stride + column);
        return fetched;
    }
    DEVICE Vec8 apply(const step &step, uint32_t row, uint32_t column, Vec8 vec,
                      const Fetched &fetched) const
    {
        uint32_t place = row * stride + column, pixel = place, channel = pitch.peel(pixel);
        Vec8 preactivation = fetched.preactivation.unpacked();
        if (self.activation.function == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] *= activation_slope(ACTIVATION_RELU, preactivation[i]);
        } else if (needs_preactivation(self.activation)) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                vec[i] *= slope_slowly(self.activation.function, preactivation[i]);
        }
        if (has_dropout(self.activation, &step))
            drop(vec, self.activation, step, pixel * self.output.channels + channel);
        T *gradient = static_cast<T *>(self.gradient);
        if (!unpools()) {
            store_vec8(gradient + place, vec);
            return vec;
        }
        uint32_t x = 2 * width.peel(pixel), y = 2 * height.peel(pixel);
        uint32_t corner = (pixel * self.input.height + y) * self.input.width + x;
        UNROLLED
        for (uint32_t i = 0; i < 4; i++)
            store_vec8(gradient + (corner + i / 2 * self.input.width + i % 2) * pitch.value +
                           channel,
                       chosen(vec, fetched.argmax, i));
        return vec;
    }
};

/* One value of a vector, and its moments. */
struct OptimizerState {
    float weight, mean, square;
};

/* The optimiser's step, given a gradient; with clipping, the gradient is only stored. */
template <class T> struct Optimizer {
    struct Fetched {
        typename Master<T>::Fetched weights;
        Vec8 means, squares;
    };

    Master<T> master;
    SplitPlanes means, squares, gradients;

    Optimizer(const parameters &all)
        : master(all), means{all.means, all.count}, squares{all.squares, all.count},
          gradients{all.gradients, all.count}
    {
    }
    DEVICE Fetched fetch(uint32_t place) const
    {
        if (gradients.values)
            return {};
        return {master.fetch(place), means.load(place),
                squares.values ? squares.load(place) : Vec8{}};
    }
    DEVICE void apply(update update, uint32_t place, const Vec8 &gradient, Fetched state) const
    {
        if (gradients.values) {
            gradients.store(place, gradient);
            return;
        }
        Vec8 weights = state.weights.unpacked();
        if (squares.values) {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                weights[i] =
                    adamw_step(update, weights[i], gradient[i], &state.means[i], &state.squares[i]);
            squares.store(place, state.squares);
        } else {
            UNROLLED
            for (int i = 0; i < VEC8; i++)
                weights[i] = sgd_step(update, weights[i], gradient[i], &state.means[i]);
        }
        means.store(place, state.means);
        master.store(place, weights);
    }

    /* The same for one value of a vector, which does not decay. */
    DEVICE OptimizerState fetch_one(uint32_t place) const
    {
        return {master.get(place), __ldcg(means.one(place)),
                squares.values ? __ldcg(squares.one(place)) : 0};
    }
    DEVICE void apply_one(update update, uint32_t place, float gradient, OptimizerState state) const
    {
        if (gradients.values) {
            *gradients.one(place) = gradient;
            return;
        }
        update.decay = 0;
        master.set(place, squares.values ? adamw_step(update, state.weight, gradient, &state.mean,
                                                      &state.square)
                                         : sgd_step(update, state.weight, gradient, &state.mean));
        *means.one(place) = state.mean;
        if (squares.values)
            *squares.one(place) = state.square;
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
