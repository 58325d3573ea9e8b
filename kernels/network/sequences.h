/*
 * Time is packed rows: a batch of sequences is whole items, end to end. This is how a convolution
 * sees those rows, and what the gather does to an item in training.
 */
#ifndef NETWORK_SEQUENCES_H
#define NETWORK_SEQUENCES_H

#include <stddef.h>

#include "kernels/network/augmentation.h"

/* A sequence to learn from: a run of a block's examples. */
struct item {
    uint32_t first, length;
    uint32_t answers;  /* what its loss is a sum over: frames, a transcript's units, or 1 */
    uint32_t shortest; /* the fewest frames in which its transcript can be spelt */
};

/* Tap k of output row t is the item's input row t * stride + k * dilation - pad. */
struct time_window {
    uint32_t taps, stride, dilation, pad;
};

/* The sums that ctc keeps for an item. Its states are the units, with blanks around each. */
SHARED size_t ctc_lattice(size_t rows, size_t unit_count)
{
    return (rows + 2) * (2 * unit_count + 1);
}

enum { FRAMES_A_TIME_MASK = 100, FREQUENCY_MASKS = 2 };

SHARED uint32_t item_key(const struct step *step, uint32_t place_in_batch)
{
    return noise(~step->noise_key, place_in_batch);
}

/* After a change of speed, which is passed over where the transcript would no longer fit. */
SHARED uint32_t item_length(struct augmentation of, const struct step *step, uint32_t key,
                            struct item item)
{
    if (!step->training || !of.speed)
        return item.length;
    uint64_t gain = ZOOM_ONE - of.speed + noise(key, 0) % (2 * of.speed + 1);
    uint32_t length = (uint32_t)(item.length * gain >> ZOOM_BITS);
    return length < item.shortest ? item.length : length;
}

SHARED size_t longest_length(struct augmentation of, size_t length)
{
    return length * (ZOOM_ONE + of.speed) >> ZOOM_BITS;
}

/* The example that is nearest to a frame of the item, once it has this length. */
SHARED uint32_t example_at_frame(struct item item, uint32_t length, uint32_t frame)
{
    return item.first + (uint32_t)((2 * (uint64_t)frame + 1) * item.length / (2 * length));
}

/* Another loudness and microphone, for one item of log energies: the terms of a parabola. */
struct colouring {
    float level, tilt, bow;
};

SHARED float signed_noise(uint32_t key, uint32_t number)
{
    return (float)(int32_t)noise(~key, number) * 0x1p-31f;
}

SHARED struct colouring draw_colouring(float gain, uint32_t key)
{
    struct colouring colouring = {gain * signed_noise(key, 1), gain / 2 * signed_noise(key, 2),
                                  gain / 2 * signed_noise(key, 3)};
    return colouring;
}

/* What is added to one of `count` features. */
SHARED float colouring_at(struct colouring colouring, uint32_t count, uint32_t place)
{
    float side = (2 * (float)place + 1) / (float)count - 1;
    return colouring.level + side * colouring.tilt + (2 * side * side - 1) * colouring.bow;
}

/* One of SpecAugment's masks (Park et al., 2019): up to `most` of `count` things in a row. */
struct mask {
    uint32_t first, count;
};

SHARED struct mask draw_mask(uint32_t key, uint32_t number, uint32_t most, uint32_t count)
{
    uint32_t size = noise(key, 2 * number + 1) % ((most < count ? most : count) + 1);
    struct mask mask = {noise(key, 2 * number + 2) % (count - size + 1), size};
    return mask;
}

/* Each stretch of frames has a mask of its own. A short last stretch has its share of one. */
SHARED int is_masked_in_time(struct augmentation of, uint32_t key, uint32_t frame)
{
    struct mask mask = draw_mask(key, FREQUENCY_MASKS + frame / FRAMES_A_TIME_MASK, of.time_mask,
                                 FRAMES_A_TIME_MASK);
    return frame % FRAMES_A_TIME_MASK - mask.first < mask.count;
}

#endif
