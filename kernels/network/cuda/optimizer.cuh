/*
 * The master weights, and the optimiser's step on a vec8 of them or on one.
 */
#ifndef NETWORK_CUDA_OPTIMIZER_CUH
#define NETWORK_CUDA_OPTIMIZER_CUH

#include "kernels/network/cuda/device.cuh"
#include "kernels/network/master-weights.h"

/* The master weights, whichever way they are stored. */
template <class T> struct Master;

template <> struct Master<float> {
    using Fetched = Packed<float>;
    float *weights;

    Master(const device_parameters &all) : weights(static_cast<float *>(all.weights))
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

    Master(const device_parameters &all)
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

/* One value of a vector, and its moments. */
struct OptimizerState {
    float weight, mean, square;
};

/* The optimiser's step, given a gradient; or else the storing of that gradient. */
template <class T> struct Optimizer {
    struct Fetched {
        typename Master<T>::Fetched weights;
        Vec8 means, squares;
    };

    Master<T> master;
    SplitPlanes means, squares, gradients;
    bool adamw, stores;

    Optimizer(const device_parameters &all)
        : master(all), means{all.means, all.count}, squares{all.squares, all.count},
          gradients{all.gradients, all.count}, adamw(all.adamw), stores(all.stores_gradients)
    {
    }
    DEVICE Fetched fetch(uint32_t place) const
    {
        if (stores)
            return {};
        return {master.fetch(place), means.load(place), adamw ? squares.load(place) : Vec8{}};
    }
    DEVICE void apply(update update, uint32_t place, const Vec8 &gradient, Fetched state) const
    {
        if (stores) {
            gradients.store(place, gradient);
            return;
        }
        Vec8 weights = state.weights.unpacked();
        if (adamw) {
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
                adamw ? __ldcg(squares.one(place)) : 0};
    }
    DEVICE void apply_one(update update, uint32_t place, float gradient, OptimizerState state) const
    {
        if (stores) {
            *gradients.one(place) = gradient;
            return;
        }
        update.decay = 0;
        master.set(place,
                   adamw ? adamw_step(update, state.weight, gradient, &state.mean, &state.square)
                         : sgd_step(update, state.weight, gradient, &state.mean));
        *means.one(place) = state.mean;
        if (adamw)
            *squares.one(place) = state.square;
    }
};

#endif
