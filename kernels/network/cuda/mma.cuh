/*
 * A warp's part of a tile's sums, on the tensor cores of any GPU from Ampere on, or in exact fp32.
 */
#ifndef NETWORK_CUDA_MMA_CUH
#define NETWORK_CUDA_MMA_CUH

#include "kernels/network/cuda/slice.cuh"

constexpr uint32_t TWO_ONES = 0x3f803f80; /* in bf16 */

/* Sixteen rows by eight columns. Lane L has columns 2 (L % 4) and the next, of rows L / 4 and 8
 * below. */
DEVICE void multiply_add(float4 &sums, uint4 left, uint32_t right_first, uint32_t right_second)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right_first), "r"(right_second));
}

template <size_t PITCH>
DEVICE void store_sums(float (*layer)[PITCH], uint32_t row, uint32_t column, float4 sums)
{
    float *to = &layer[row + threadIdx.x % WARP / 4][column + threadIdx.x % 4 * 2];
    *reinterpret_cast<float2 *>(to) = {sums.x, sums.y};
    *reinterpret_cast<float2 *>(to + 8 * PITCH) = {sums.z, sums.w};
}

template <class Tile> struct WarpMma {
    static constexpr uint32_t down = Tile::rows / Tile::warps_down / FRAGMENT;
    static constexpr uint32_t along = Tile::columns / Tile::warps_along / FRAGMENT;
    static constexpr uint32_t lag = 0; /* slices that are still being read when add() returns */

    bool sum_rows;
    float4 of[down][2 * along] = {};
    /* The left operand times a column of ones. The warps of a row take its fragments in turn. */
    float4 of_rows[ceil_div(down, Tile::warps_along)] = {};
    uint32_t turn = threadIdx.x / WARP % Tile::warps_along, first_column = turn * along * FRAGMENT;
    uint32_t top = threadIdx.x / WARP / Tile::warps_along % Tile::warps_down * down * FRAGMENT;
    uint32_t layer = threadIdx.x / WARP / (Tile::warps_along * Tile::warps_down) % Tile::warps_deep;

    DEVICE bool sums_rows_of(uint32_t fragment) const
    {
        return sum_rows && fragment % Tile::warps_along == turn;
    }

    template <class Slot> DEVICE void add(const Slot &slot, uint32_t term, bf16)
    {
        uint4 lefts[down];
        UNROLLED
        for (uint32_t i = 0; i < down; i++)
            lefts[i] = slot.left.fragment(top + i * FRAGMENT, term);
        UNROLLED
        for (uint32_t j = 0; j < along; j++) {
            uint4 rights = slot.right.fragment(first_column + j * FRAGMENT, term);
            UNROLLED
            for (uint32_t i = 0; i < down; i++) {
                multiply_add(of[i][2 * j], lefts[i], rights.x, rights.z);
                multiply_add(of[i][2 * j + 1], lefts[i], rights.y, rights.w);
            }
        }
        UNROLLED
        for (uint32_t i = 0; i < down; i++)
            if (sums_rows_of(i))
                multiply_add(of_rows[i / Tile::warps_along], lefts[i], TWO_ONES, TWO_ONES);
    }

    template <class Slot> DEVICE void add(const Slot &slot, uint32_t first_term, float)
    {
        uint32_t row = top + threadIdx.x % WARP / 4, column = first_column + threadIdx.x % 4 * 2;
        auto add_outer = [](float4 &sums, float upper, float lower, float first, float second) {
            sums = {sums.x + upper * first, sums.y + upper * second, sums.z + lower * first,
                    sums.w + lower * second};
        };
#pragma unroll 4
        for (uint32_t term = first_term; term < first_term + FRAGMENT; term++) {
            UNROLLED
            for (uint32_t i = 0; i < down; i++) {
                float upper = slot.left.at(row + i * FRAGMENT, term);
                float lower = slot.left.at(row + i * FRAGMENT + 8, term);
                UNROLLED
                for (uint32_t j = 0; j < 2 * along; j++)
                    add_outer(of[i][j], upper, lower, slot.right.at(column + 8 * j, term),
                              slot.right.at(column + 8 * j + 1, term));
                if (sums_rows_of(i))
                    add_outer(of_rows[i / Tile::warps_along], upper, lower, 1, 1);
            }
        }
    }

    template <class Slot> DEVICE void add(const Slot &slot)
    {
        UNROLLED
        for (uint32_t term = 0; term < Tile::terms; term += Tile::warps_deep * FRAGMENT)
            add(slot, term + layer * FRAGMENT, typename decltype(slot.left)::T());
    }

    /* The layers take the place of the ring, once every warp has done with it. */
    DEVICE void store(typename Tile::Layers layers) const
    {
        __syncthreads();
        UNROLLED
        for (uint32_t i = 0; i < down; i++) {
            UNROLLED
            for (uint32_t j = 0; j < 2 * along; j++)
                store_sums(layers[layer], top + i * FRAGMENT, first_column + 8 * j, of[i][j]);
            if (sums_rows_of(i))
                store_sums(layers[layer], top + i * FRAGMENT, Tile::columns,
                           of_rows[i / Tile::warps_along]);
        }
    }
};

#endif
