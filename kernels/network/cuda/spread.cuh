/*
 * One block to a multiprocessor, in a chain of kernels that overlap.
 *
 * A kernel's blocks are placed while the kernel before it runs. If any two fit on a multiprocessor,
 * some get two of one kernel, take twice as long, and pass the unevenness on. So every other kernel
 * is spread: it takes over half the shared memory, and has a block on each multiprocessor. That
 * leaves room on each for just one block of the next.
 */
#ifndef NETWORK_CUDA_SPREAD_CUH
#define NETWORK_CUDA_SPREAD_CUH

#include "kernels/network/cuda/device.cuh"

/* Of Hopper's 228 KB, two of the first fit, or one of each. */
constexpr size_t UNSPREAD_BYTES = 98 << 10, SPREAD_BYTES = 120 << 10;

inline bool can_spread(const queue &queue, dim3 blocks)
{
    uint32_t count = blocks.x * blocks.y;
    return queue.spreads && count <= queue.multiprocessors && 2 * count > queue.multiprocessors;
}

/* A block with no work keeps its place until the next kernel's blocks have theirs. */
DEVICE void hold_place()
{
    constexpr uint32_t nanoseconds = 1500;
    enter();
    __nanosleep(nanoseconds);
}

#endif
