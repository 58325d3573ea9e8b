/*
 * What batch normalisation's kernels leave for each other, in an op's scratch.
 */
#ifndef NETWORK_CUDA_BATCHNORM_CUH
#define NETWORK_CUDA_BATCHNORM_CUH

#include "kernels/network/cuda/epilogues.cuh"

/* Padding channels keep their zeros, as do a frozen op's last two figures. */
struct BatchnormScratch {
    enum { CENTRE, INVERSE, GAIN, OFFSET, BACK_GAIN, BACK_OFFSET, FIGURES };
    double2 *sums;  /* [channel][block] */
    float *figures; /* [figure][channel] */
    uint32_t pitch;

    BatchnormScratch(const op &op)
        : sums(reinterpret_cast<double2 *>(op.scratch)),
          figures(reinterpret_cast<float *>(sums + MOST_BATCHNORM_BLOCKS * op.input.pitch)),
          pitch(op.input.pitch)
    {
    }
    DEVICE float &operator()(int figure, uint32_t channel) const
    {
        return figures[figure * pitch + channel];
    }
    DEVICE Vec8 vec8(int figure, uint32_t column) const
    {
        return reinterpret_cast<const Packed<float> &>((*this)(figure, column)).unpacked();
    }
};

/* (x - centre) * gain + offset. A bf16 has too few digits to lose any by multiplying that out. */
template <class T> struct Affine {
    static constexpr bool centres = std::is_same_v<T, float>;
    Vec8 centre, gain, offset;

    DEVICE Affine(const BatchnormScratch &scratch, int gains, int offsets, uint32_t column)
        : centre(scratch.vec8(BatchnormScratch::CENTRE, column)), gain(scratch.vec8(gains, column)),
          offset(scratch.vec8(offsets, column))
    {
        if (!centres)
            offset.add_product(centre * -1, gain);
    }
    DEVICE Vec8 operator()(Vec8 vec) const
    {
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            vec[i] = (centres ? vec[i] - centre[i] : vec[i]) * gain[i] + offset[i];
        return vec;
    }
};

/* For a vec8 of channels: from inputs to outputs, */
template <class T> struct Normaliser : Affine<T> {
    DEVICE Normaliser(const BatchnormScratch &scratch, uint32_t column)
        : Affine<T>(scratch, BatchnormScratch::GAIN, BatchnormScratch::OFFSET, column)
    {
    }
};

/* and from inputs and their outputs' gradient to their own. */
template <class T> struct InputGradient {
    Affine<T> through_statistics;
    Vec8 gain;

    DEVICE InputGradient(const BatchnormScratch &scratch, uint32_t column)
        : through_statistics(scratch, BatchnormScratch::BACK_GAIN, BatchnormScratch::BACK_OFFSET,
                             column),
          gain(scratch.vec8(BatchnormScratch::GAIN, column))
    {
    }
    DEVICE Vec8 operator()(const Vec8 &inputs, const Vec8 &gradient) const
    {
        Vec8 vec = through_statistics(inputs);
        vec.add_product(gradient, gain);
        return vec;
    }
};

/* normalise.cu: the passes over the values, once the figures are there. */
void normalise(const queue &queue, const op &op);
void normalise_backward(const queue &queue, const op &op, const gradient_sink &sink);

/* normalise-pooled.cu: the same for an op that downsamples. */
void normalise_pooled(const queue &queue, const op &op);
void normalise_pooled_backward(const queue &queue, const op &op, const gradient_sink &sink);

#endif
