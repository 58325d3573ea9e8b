/*
 * From a packed row to its item.
 */
#ifndef NETWORK_CUDA_TIMELINE_CUH
#define NETWORK_CUDA_TIMELINE_CUH

#include "kernels/network/cuda/device.cuh"
#include "kernels/network/cuda/sequences.h"

struct Moment {
    uint32_t item, time;
    bool present; /* else the row lies past the batch's last */
};

DEVICE uint32_t length_of(const timeline &line, uint32_t item)
{
    return line.items[item + 1].start - line.items[item].start;
}

DEVICE Moment moment_of(const timeline &line, uint32_t row)
{
    uint32_t count = line.of_items->count, low = 0, high = count + 1;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        (line.items[middle].start <= row ? low : high) = middle;
    }
    return {low, row - line.items[low].start, low < count};
}

#endif
