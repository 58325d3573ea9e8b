/*
 * What reads an item's rows together, but keeps no state: a tdnn's patches, and pooling over time.
 * Going back, each row gathers its gradient, so there are no atomics.
 */
#include "kernels/network/cuda/map.cuh"
#include "kernels/network/cuda/timeline.cuh"

template <class T> struct TimePatches {
    const T *inputs;
    timeline from, to;
    time_window window;
    Divisor size; /* of an input row */

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t tap) const
    {
        Moment moment = moment_of(to, row);
        uint32_t column = size.peel(tap);
        uint32_t time = moment.time * window.stride + tap * window.dilation - window.pad;
        if (!moment.present || time >= length_of(from, moment.item))
            return {};
        return load_vec8(inputs + (from.items[moment.item].start + time) * size.value + column);
    }
};

/* This is mapped over pixels, of which a row of the batch may have several. */
template <class T> struct SumOfTaps {
    const T *gradient; /* of the patches */
    timeline from, to;
    time_window window;
    layout input;
    Divisor stride = window.stride, pixels = layout_pixels(input);

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        uint32_t place = pixels.peel(row) * input.pitch + column;
        Moment moment = moment_of(from, row);
        Vec8 sum = {};
        if (!moment.present)
            return sum;
        uint32_t start = to.items[moment.item].start, length = length_of(to, moment.item);
#pragma unroll 3
        for (uint32_t tap = 0; tap < window.taps; tap++) {
            uint32_t reader = moment.time + window.pad - tap * window.dilation;
            if (int32_t(reader) >= 0 && stride.peel(reader) == 0 && reader < length)
                sum += load_vec8(
                    gradient + ((start + reader) * window.taps + tap) * layout_size(input) + place);
        }
        return sum;
    }
};

/* Reads a row in another layout, for timepool makes a vector of an image. */
template <class T> struct Relaid {
    const T *rows;
    layout stored, wanted;
    Divisor stored_channels = stored.channels;

    DEVICE Vec8 operator()(uint32_t row, uint32_t pixel, uint32_t column) const
    {
        const T *from = rows + row * layout_size(stored);
        if (layout_pixels(stored) == layout_pixels(wanted))
            return load_vec8(from + pixel * stored.pitch + column);
        Vec8 vec;
        UNROLLED
        for (int i = 0; i < VEC8; i++) {
            uint32_t place = pixel * wanted.channels + column + i,
                     channel = stored_channels.peel(place);
            vec[i] = column + i < wanted.channels ? __ldcg(from + place * stored.pitch + channel)
                                                  : T(0.0f);
        }
        return vec;
    }
};

template <class T> struct MeanOverTime {
    Relaid<T> inputs;
    timeline from;

    DEVICE Vec8 operator()(const step &step, uint32_t item, uint32_t column) const
    {
        Vec8 sum = {};
        if (item >= step.count)
            return sum;
        uint32_t start = from.items[item].start, length = length_of(from, item);
#pragma unroll 8
        for (uint32_t row = start; row < start + length; row++)
            sum += inputs(row, 0, column);
        return sum * (1.0f / length);
    }
};

template <class T> struct ShareOfMean {
    Relaid<T> gradient;
    timeline from;
    Divisor pixels = layout_pixels(gradient.wanted);

    DEVICE Vec8 operator()(const step &, uint32_t row, uint32_t column) const
    {
        uint32_t pixel = pixels.peel(row);
        Moment moment = moment_of(from, row);
        if (!moment.present)
            return {};
        return gradient(moment.item, pixel, column) * (1.0f / length_of(from, moment.item));
    }
};

void take_time_patches(const queue *queue, const struct queue *source, const void *inputs,
                       time_window window, const op *op)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->input,
            TimePatches<T>{static_cast<const T *>(inputs), source->timeline, queue->timeline,
                           window, op->input.pitch / window.taps},
            Store<T>{static_cast<T *>(const_cast<void *>(op->inputs)), op->input.pitch});
    });
}

void time_patches_backward(const queue *queue, const struct queue *source, const void *gradient,
                           time_window window, const gradient_sink *sink)
{
    layout layout = sink->op->output;
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*source, layout,
            SumOfTaps<T>{static_cast<const T *>(gradient), source->timeline, queue->timeline,
                         window, layout},
            Backward<T>(*sink, layout.pitch));
    });
}

void timepool_forward(const queue *queue, const struct queue *source, const op *op)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->output,
            MeanOverTime<T>{{static_cast<const T *>(op->inputs), op->input, op->output},
                            source->timeline},
            Forward<T>(*op));
    });
}

void timepool_backward(const queue *source, const op *op, const gradient_sink *sink)
{
    with_type(*source, [&](auto type) {
        using T = decltype(type);
        map(*source, op->input,
            ShareOfMean<T>{{static_cast<const T *>(op->gradient), op->output, op->input},
                           source->timeline},
            Backward<T>(*sink, op->input.pitch));
    });
}
