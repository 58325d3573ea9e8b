/*
 * From a tile's sums in shared memory to its epilogue. Each thread takes whole vec8s, so that the
 * epilogue's accesses are wide and coalesced.
 */
#ifndef NETWORK_CUDA_STORE_TILE_CUH
#define NETWORK_CUDA_STORE_TILE_CUH

#include "kernels/network/cuda/epilogues.cuh"

/* A long sum with a small result is cut into splits, whose partial results a second kernel adds. */
struct Problem {
    uint32_t rows, columns, depth;
    uint32_t splits, split_depth;
    uint32_t slots; /* in the ring */

    float *partials; /* [split][row][column], with a vec8 more for the row's sum if it is taken */
    const step *now;
    order when;
};

template <class Epilogue> constexpr __host__ __device__ uint32_t partial_pitch(uint32_t columns)
{
    return columns + (Epilogue::takes_row_sums ? VEC8 : 0);
}

template <class Tile, class Epilogue> struct StoreTile {
    static constexpr uint32_t per_row = Tile::columns / VEC8, fold = Epilogue::fold;
    static constexpr uint32_t turns = ceil_div(Tile::rows / fold * per_row, Tile::threads);
    static constexpr uint32_t at_once = turns < 2 ? turns : 2;
    using Layers = typename Tile::Layers;

    const Epilogue &epilogue;
    const Problem &problem;
    uint32_t top, first_column;
    typename Epilogue::Fetched fetched[at_once];
    OptimizerState for_sum;

    DEVICE uint32_t row(uint32_t turn) const
    {
        return (turn * Tile::threads + threadIdx.x) / per_row * fold;
    }
    DEVICE uint32_t column() const
    {
        return threadIdx.x % per_row * VEC8;
    }
    DEVICE bool has(uint32_t turn) const
    {
        return row(turn) < Tile::rows && top + row(turn) < problem.rows &&
               first_column + column() < problem.columns;
    }
    static DEVICE Vec8 total(Layers layers, uint32_t row, uint32_t column)
    {
        Vec8 vec = reinterpret_cast<const Packed<float> &>(layers[0][row][column]).unpacked();
        UNROLLED
        for (uint32_t layer = 1; layer < Tile::warps_deep; layer++)
            vec += reinterpret_cast<const Packed<float> &>(layers[layer][row][column]).unpacked();
        return vec;
    }

    DEVICE void fetch(uint32_t first_turn)
    {
        UNROLLED
        for (uint32_t i = 0; i < at_once; i++)
            if (has(first_turn + i))
                fetched[i] =
                    epilogue.fetch((top + row(first_turn + i)) / fold, first_column + column());
    }
    DEVICE void apply(const step &step, Layers layers, uint32_t first_turn) const
    {
        UNROLLED
        for (uint32_t i = 0; i < at_once; i++) {
            if (!has(first_turn + i))
                break;
            uint32_t mine = row(first_turn + i), result_row = (top + mine) / fold;
            Vec8 vec = total(layers, mine, column());
            if constexpr (fold > 1) {
                Packed<uint8_t> argmax = {};
                UNROLLED
                for (uint32_t place = 1; place < fold; place++)
                    keep_larger(vec, argmax, total(layers, mine + place, column()), place);
                epilogue.store_argmax(result_row, first_column + column(), argmax);
            }
            epilogue.apply(step, result_row, first_column + column(), vec, fetched[i]);
        }
    }
    DEVICE bool has_row_sum() const
    {
        return Epilogue::takes_row_sums && first_column == 0 && threadIdx.x < Tile::rows &&
               top + threadIdx.x < problem.rows;
    }

    /* Where registers allow, the epilogue's loads fly while the product is made. */
    DEVICE void begin()
    {
        if (problem.splits > 1)
            return;
        if (turns == at_once)
            fetch(0);
        if constexpr (Epilogue::takes_row_sums)
            if (has_row_sum())
                for_sum = epilogue.fetch_for_sum(top + threadIdx.x);
    }
    DEVICE void finish_whole(const step &step, Layers layers)
    {
        if (turns > at_once)
            fetch(0);
        __syncthreads();
#pragma unroll 1
        for (uint32_t turn = 0; turn < turns; turn += at_once) {
            if (turn > 0)
                fetch(turn);
            apply(step, layers, turn);
        }
        if constexpr (Epilogue::takes_row_sums)
            if (has_row_sum())
                epilogue.apply_sum(step, top + threadIdx.x,
                                   total(layers, threadIdx.x, Tile::columns)[0], for_sum);
    }
    DEVICE void finish_split(Layers layers) const
    {
        uint32_t pitch = partial_pitch<Epilogue>(problem.columns);
        uint32_t corner = (blockIdx.y * problem.rows + top) * pitch;
        SplitPlanes partials = {problem.partials, problem.splits * problem.rows * pitch};
        __syncthreads();
        for (uint32_t turn = 0; turn < turns && has(turn); turn++)
            partials.store(corner + row(turn) * pitch + first_column + column(),
                           total(layers, row(turn), column()));
        if (has_row_sum())
            partials.store(corner + threadIdx.x * pitch + problem.columns,
                           total(layers, threadIdx.x, Tile::columns));
    }
};

#endif
