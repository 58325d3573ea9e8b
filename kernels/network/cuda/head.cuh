/*
 * What the two fused heads share: a block has sixteen rows, and weights in shared memory.
 */
#ifndef NETWORK_CUDA_HEAD_CUH
#define NETWORK_CUDA_HEAD_CUH

#include "kernels/network/cuda/epilogues.cuh"
#include "kernels/network/cuda/loss.cuh"
#include "kernels/network/cuda/mma.cuh"

constexpr uint32_t ROWS = FRAGMENT, THREADS = ROWS * WARP; /* a warp for each row's loss */
constexpr uint32_t MOST_WIDTH = THREADS / ROWS * VEC8;     /* a thread for each vec8 */
constexpr uint32_t PITCH = MOST_WIDTH + VEC8;

/* An op's weights in shared memory: whole fragments, and a piece more to spread the banks. */
struct Held {
    uint32_t rows, columns, offset;

    __host__ __device__ uint32_t pitch() const
    {
        return ceil_div(columns, FRAGMENT) * FRAGMENT + VEC8;
    }
    __host__ __device__ uint32_t size() const
    {
        return ceil_div(rows, FRAGMENT) * FRAGMENT * pitch();
    }
};

struct Workspace {
    bf16 values[ROWS][PITCH]; /* the left operand */
    float sums[ROWS][PITCH];
};

DEVICE void fetch_weights(bf16 *weights, const Held &held, const uint16_t *all, uint32_t stride)
{
    uint32_t column = threadIdx.x % WARP * VEC8;
    for (uint32_t row = threadIdx.x / WARP;
         row * held.pitch() < held.size() && column < held.pitch() - VEC8; row += ROWS) {
        bool present = row < held.rows && column < held.columns;
        start_piece<false>(weights + held.offset + row * held.pitch() + column,
                           all + (present ? row * stride + column : 0), present);
    }
}

/* sums = values x weights' going forward, and values x weights going back. */
template <bool FORWARD> DEVICE void multiply(Workspace &space, const bf16 *weights, Held held)
{
    uint32_t first = threadIdx.x / WARP * FRAGMENT, pitch = held.pitch();
    uint2 lefts_at = fragment_corner<true>(), rights_at = fragment_corner<FORWARD>();
    const bf16 *right = weights + held.offset +
                        (FORWARD ? (first + rights_at.x) * pitch + rights_at.y
                                 : rights_at.y * pitch + first + rights_at.x);
    __syncthreads();
    if (first < (FORWARD ? held.rows : held.columns)) {
        float4 sums[2] = {};
#pragma unroll 4
        for (uint32_t term = 0; term < (FORWARD ? held.columns : held.rows); term += FRAGMENT) {
            uint4 lefts = load_fragment<true>(&space.values[lefts_at.x][term + lefts_at.y]);
            uint4 rights = load_fragment<FORWARD>(right + (FORWARD ? term : term * pitch));
            multiply_add(sums[0], lefts, rights.x, rights.z);
            multiply_add(sums[1], lefts, rights.y, rights.w);
        }
        store_sums(space.sums, 0, first, sums[0]);
        store_sums(space.sums, 0, first + VEC8, sums[1]);
    }
    __syncthreads();
}

#endif
