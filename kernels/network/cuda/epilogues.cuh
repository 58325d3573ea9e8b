/*
 * What becomes of a result, an octet at a time, while it is still in registers.
 *
 * fetch() starts the loads that an octet will need, and apply() uses them, so that a kernel can
 * put its own work between the two. A unit's values are a matrix with a row for each pixel of the
 * batch, and a column for each channel.
 */
#ifndef NETWORK_CUDA_EPILOGUES_CUH
#define NETWORK_CUDA_EPILOGUES_CUH

#include "kernels/network/cuda/device.cuh"
#include "kernels/network/split.h"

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
        return fetch_octet(weights + place);
    }
    DEVICE void store(uint32_t place, const Octet &octet) const
    {
        store_octet(weights + place, octet);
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

        DEVICE Octet unpacked() const
        {
            Octet octet;
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                octet[i] = split_joined(rounded.value[i], remainders.value[i]);
            return octet;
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
        return {fetch_octet(rounded + place), fetch_octet(remainders + place)};
    }
    DEVICE void store(uint32_t place, const Octet &octet) const
    {
        Fetched halves;
        UNROLLED
        for (int i = 0; i < OCTET; i++) {
            halves.rounded.value[i] = split_rounded(octet[i]);
            halves.remainders.value[i] = split_remainder(octet[i]);
        }
        store_octet(rounded + place, halves.rounded);
        store_octet(remainders + place, halves.remainders);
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
static __device__ __noinline__ float activate_slowly(activation activation, float x)
{
    return activate(activation, x);
}

static __device__ __noinline__ float slope_slowly(activation activation, float x)
{
    return activation_slope(activation, x);
}

DEVICE void drop(Octet &octet, tail tail, const step &step, uint32_t place)
{
    uint32_t key = dropout_key(tail, &step);
    UNROLLED
    for (int i = 0; i < OCTET; i++)
        octet[i] *= dropout_gain(tail, key, place + i);
}

/* Keeps the larger of each pair, and notes `place` where that is the newcomer. */
DEVICE void compete(Octet &most, Packed<uint8_t> &choices, const Octet &newcomer, uint32_t place)
{
    UNROLLED
    for (int i = 0; i < OCTET; i++) {
        choices.value[i] = newcomer[i] > most[i] ? place : choices.value[i];
        most[i] = newcomer[i] > most[i] ? newcomer[i] : most[i];
    }
}

DEVICE Octet chosen(const Octet &gradient, const Packed<uint8_t> &choices, uint32_t place)
{
    Octet octet;
    UNROLLED
    for (int i = 0; i < OCTET; i++)
        octet[i] = choices.value[i] == place ? gradient[i] : 0;
    return octet;
}

/* The bias and the tail. A product first pools each FOLD of its rows into one. */
template <class T, int FOLD = 1> struct Forward {
    static constexpr int fold = FOLD;
    static constexpr bool takes_row_sums = false;
    using Fetched = typename Master<T>::Fetched;

    unit self;
    Master<T> master; /* empty where there is no bias to add */
    bool biased;

    Forward(const unit &unit) : self(unit), master(parameters{}), biased(false)
    {
    }
    Forward(const unit &unit, const parameters &all) : self(unit), master(all), biased(true)
    {
    }
    DEVICE Fetched fetch(uint32_t, uint32_t column) const
    {
        return biased ? master.fetch(self.bias + column) : Fetched{};
    }
    DEVICE void note_choices(uint32_t row, uint32_t column, const Packed<uint8_t> &choices) const
    {
        store_octet(self.choices + row * self.output.pitch + column, choices);
    }
    DEVICE Octet apply(const step &step, uint32_t row, uint32_t column, Octet octet,
                       const Fetched &bias) const
    {
        uint32_t place = row * self.output.pitch + column;
        uint32_t plain_place = row * self.output.channels + column;
        int present = int(self.output.channels - column);
        octet += bias.unpacked();
        if (self.tail.activation == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                octet[i] = activate(ACTIVATION_RELU, octet[i]);
        } else if (tail_needs_input(self.tail)) {
            store_octet(static_cast<T *>(self.before) + place, octet);
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                octet[i] = i < present ? activate_slowly(self.tail.activation, octet[i]) : 0;
        }
        if (tail_drops(self.tail, &step))
            drop(octet, self.tail, step, plain_place);
        store_octet(static_cast<T *>(self.outputs) + place, octet);
        if (self.exact) {
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                if (i < present)
                    self.exact[plain_place + i] = octet[i];
        }
        return octet;
    }
};

/* From the gradient of a unit's outputs back through its tail, and a convolution's pooling. */
template <class T> struct Backward {
    static constexpr int fold = 1;
    static constexpr bool takes_row_sums = false;
    struct Fetched {
        Packed<T> before;
        Packed<uint8_t> choices;
    };

    unit self;
    uint32_t stride; /* a dense unit above sees all of an image's pixels as one row */
    Divisor pitch, width, height;

    Backward(const unit &unit, uint32_t columns)
        : self(unit), stride(columns), pitch(unit.output.pitch), width(unit.output.width),
          height(unit.output.height)
    {
    }
    DEVICE bool unpools() const
    {
        return self.kernel && self.window > 1;
    }
    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        Fetched fetched = {};
        if (self.tail.activation != ACTIVATION_NONE)
            fetched.before =
                fetch_octet(static_cast<const T *>(self.before) + row * stride + column);
        if (unpools())
            fetched.choices = fetch_octet(self.choices + row * stride + column);
        return fetched;
    }
    DEVICE Octet apply(const step &step, uint32_t row, uint32_t column, Octet octet,
                       const Fetched &fetched) const
    {
        uint32_t place = row * stride + column, pixel = place, channel = pitch.peel(pixel);
        Octet before = fetched.before.unpacked();
        if (self.tail.activation == ACTIVATION_RELU) {
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                octet[i] *= activation_slope(ACTIVATION_RELU, before[i]);
        } else if (tail_needs_input(self.tail)) {
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                octet[i] *= slope_slowly(self.tail.activation, before[i]);
        }
        if (tail_drops(self.tail, &step))
            drop(octet, self.tail, step, pixel * self.output.channels + channel);
        T *gradient = static_cast<T *>(self.gradient);
        if (!unpools()) {
            store_octet(gradient + place, octet);
            return octet;
        }
        uint32_t x = 2 * width.peel(pixel), y = 2 * height.peel(pixel);
        uint32_t corner = (pixel * self.input.height + y) * self.input.width + x;
        UNROLLED
        for (uint32_t i = 0; i < 4; i++)
            store_octet(gradient + (corner + i / 2 * self.input.width + i % 2) * pitch.value +
                            channel,
                        chosen(octet, fetched.choices, i));
        return octet;
    }
};

/* One value of a vector, and its moments. */
struct Learner {
    float weight, mean, square;
};

/* The optimiser's step, given a gradient; with clipping, the gradient is only stored. */
template <class T> struct Optimizer {
    struct Fetched {
        typename Master<T>::Fetched weights;
        Octet means, squares;
    };

    Master<T> master;
    Halved means, squares, gradients;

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
                squares.values ? squares.load(place) : Octet{}};
    }
    DEVICE void apply(update update, uint32_t place, const Octet &gradient, Fetched state) const
    {
        if (gradients.values) {
            gradients.store(place, gradient);
            return;
        }
        Octet weights = state.weights.unpacked();
        if (squares.values) {
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                weights[i] =
                    adamw_step(update, weights[i], gradient[i], &state.means[i], &state.squares[i]);
            squares.store(place, state.squares);
        } else {
            UNROLLED
            for (int i = 0; i < OCTET; i++)
                weights[i] = sgd_step(update, weights[i], gradient[i], &state.means[i]);
        }
        means.store(place, state.means);
        master.store(place, weights);
    }

    /* The same for one value of a vector, which does not decay. */
    DEVICE Learner fetch_one(uint32_t place) const
    {
        return {master.get(place), __ldcg(means.one(place)),
                squares.values ? __ldcg(squares.one(place)) : 0};
    }
    DEVICE void apply_one(update update, uint32_t place, float gradient, Learner state) const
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
template <class T> struct Learn {
    static constexpr int fold = 1;
    static constexpr bool takes_row_sums = true;
    using Fetched = typename Optimizer<T>::Fetched;

    Optimizer<T> optimizer;
    uint32_t weight, bias, stride;

    DEVICE Fetched fetch(uint32_t row, uint32_t column) const
    {
        return optimizer.fetch(weight + row * stride + column);
    }
    DEVICE void apply(const step &step, uint32_t row, uint32_t column, const Octet &octet,
                      const Fetched &state) const
    {
        optimizer.apply(step.update, weight + row * stride + column, octet, state);
    }
    DEVICE Learner fetch_for_sum(uint32_t row) const
    {
        return optimizer.fetch_one(bias + row);
    }
    DEVICE void apply_sum(const step &step, uint32_t row, float sum, Learner state) const
    {
        optimizer.apply_one(step.update, bias + row, sum, state);
    }
};

#endif
