/*
 * A whole product: the tiles that there are, and the launches.
 */
#ifndef NETWORK_CUDA_GEMM_CUH
#define NETWORK_CUDA_GEMM_CUH

#include <algorithm>

#include "kernels/network/cuda/tile.cuh"

/* Rows, columns and terms; warps down, along and deep; slots. */
using TinyTile = Tile<16, 32, 128, 1, 1, 4, 6>;
using NarrowTile = Tile<64, 32, 128, 2, 2, 2, 4>;
using FlatTile = Tile<32, 64, 64, 1, 2, 2, 4>;
using TallTile = Tile<128, 32, 32, 4, 1, 1, 4>;
using SquareTile = Tile<64, 64, 64, 2, 2, 2, 4>;
using LongTile = Tile<128, 64, 64, 4, 2, 1, 3>;
using LargeTile = Tile<128, 128, 64, 2, 4, 1, 3>;
using ExactTile = Tile<64, 64, 32, 2, 2, 1, 3>; /* the only one for fp32 */

constexpr size_t STATIC_SHARED_BYTES = 1024; /* the barriers, up to the ring's alignment */

constexpr uint32_t ADDING_THREADS = 256, SPLITS_A_THREAD = 4;

/* The threads of a column of the block share a vec8's splits, and add up in a fixed order. */
template <class Epilogue>
__global__ void add_splits(const __grid_constant__ Epilogue epilogue, Problem problem,
                           Divisor vecs_along)
{
    __shared__ Packed<float> parts[ADDING_THREADS];
    const step now = *problem.now;
    uint32_t row = blockIdx.x * blockDim.x + threadIdx.x, place = row * VEC8;
    uint32_t column = vecs_along.peel(row) * VEC8,
             split_size = problem.rows * vecs_along.value * VEC8;
    bool present = row < problem.rows, leads = present && threadIdx.y == 0;
    SplitPlanes partials = {problem.partials, problem.splits * split_size};
    enter();

    typename Epilogue::Fetched fetched = {};
    OptimizerState for_sum = {};
    if (leads && column < problem.columns)
        fetched = epilogue.fetch(row, column);
    else if constexpr (Epilogue::takes_row_sums)
        for_sum = leads ? epilogue.fetch_for_sum(row) : for_sum;
    Vec8 vec = {};
    for (uint32_t first = threadIdx.y; present && first < problem.splits;
         first += SPLITS_A_THREAD * blockDim.y) {
        Vec8 some[SPLITS_A_THREAD] = {};
        UNROLLED
        for (uint32_t i = 0; i < SPLITS_A_THREAD; i++)
            if (uint32_t split = first + i * blockDim.y; split < problem.splits)
                some[i] = partials.load(split * split_size + place);
        UNROLLED
        for (uint32_t i = 0; i < SPLITS_A_THREAD; i++)
            vec += some[i];
    }
    for (uint32_t half = blockDim.y / 2, mine = threadIdx.y * blockDim.x + threadIdx.x; half > 0;
         half /= 2) {
        if (threadIdx.y >= half && threadIdx.y < 2 * half)
            store_vec8(parts[mine].value, vec);
        __syncthreads();
        if (threadIdx.y < half)
            vec += parts[mine + half * blockDim.x].unpacked();
    }

    if (leads && column < problem.columns)
        epilogue.apply(now, row, column, vec, fetched);
    else if constexpr (Epilogue::takes_row_sums)
        if (leads)
            epilogue.apply_sum(now, row, vec[0], for_sum);
}

template <class Epilogue>
void finish_splits(const queue &queue, const Epilogue &epilogue, Problem problem)
{
    uint32_t sharers = 1, vecs_along = partial_pitch<Epilogue>(problem.columns) / VEC8;
    while (sharers < ADDING_THREADS / 2 && sharers * SPLITS_A_THREAD < problem.splits)
        sharers *= 2;
    dim3 threads(ADDING_THREADS / sharers, sharers);
    launch(queue, ORDER_AFTER, add_splits<Epilogue>, ceil_div(problem.rows * vecs_along, threads.x),
           threads, 0, epilogue, problem, Divisor(vecs_along));
}

template <class Tile, class Left, class Right, class Epilogue>
void multiply_in(const queue &queue, Left left, Right right, const Epilogue &epilogue,
                 Problem problem, bool spreads)
{
    using Slot = Slot<Tile, Left, Right>;
    uint32_t slices = ceil_div(ceil_div(problem.depth, Tile::terms), problem.splits);
    problem.split_depth = slices * Tile::terms;
    problem.splits = ceil_div(problem.depth, problem.split_depth);
    dim3 blocks(ceil_div(problem.rows, Tile::rows) * ceil_div(problem.columns, Tile::columns),
                problem.splits);
    auto kernel = multiply_tile<Tile, Left, Right, Epilogue>;
    uint32_t slots = Tile::slots;
    constexpr size_t sum_bytes = Tile::warps_deep * Tile::rows * Tile::pitch * sizeof(float);
    size_t least_bytes = sum_bytes;
    if constexpr (suit_tma<Left, Right>) {
        if (queue.hopper) {
            encode_tensor_map<decltype(Slot::left)>(left.matrix);
            encode_tensor_map<decltype(Slot::right)>(right.matrix);
            spreads = spreads && problem.splits == 1 && can_spread(queue, blocks);
            slots = std::min<uint32_t>((spreads ? SPREAD_BYTES : UNSPREAD_BYTES) / sizeof(Slot),
                                       MOST_SLOTS);
            least_bytes = spreads ? SPREAD_BYTES : least_bytes;
            blocks.x = spreads ? queue.multiprocessors : blocks.x;
        }
    }
    problem.slots = std::min(slots, slices);
    static_assert(std::max({Tile::slots * sizeof(Slot), UNSPREAD_BYTES, sum_bytes}) +
                      STATIC_SHARED_BYTES <=
                  MOST_SHARED_BYTES);
    launch(queue, problem.when, kernel, blocks, Tile::threads,
           std::max(problem.slots * sizeof(Slot), least_bytes), left, right, epilogue, problem);
    if constexpr (Epilogue::fold == 1)
        if (problem.splits > 1)
            finish_splits(queue, epilogue, problem);
}

template <class Left, class Right, class Epilogue>
void multiply(const queue &queue, order order, const op &op, gemm_form form, const Left &left,
              const Right &right, const Epilogue &epilogue)
{
    tile_choice choice = op.tiles[form];
    Problem problem = {left.lines(), right.lines(), left.depth(), choice.splits, 0, 0,
                       op.scratch,   queue.step,    order};
    auto in = [&](auto tile) {
        multiply_in<decltype(tile)>(queue, left, right, epilogue, problem, op.spreads[form]);
    };
    if constexpr (std::is_same_v<typename Left::Value, float>) {
        in(ExactTile());
    } else {
        constexpr bool dense = suit_tma<Left, Right>;
        switch (choice.tile) {
        case TILE_SMALLEST:
            return in(std::conditional_t<dense, TinyTile, FlatTile>());
        case TILE_SMALL:
            return in(std::conditional_t<dense, NarrowTile, TallTile>());
        case TILE_SQUARE:
            return in(SquareTile());
        case TILE_LONG:
            return in(LongTile());
        default:
            return in(LargeTile());
        }
    }
}

/* The terms of each of an op's sums, which is a row of its weights. */
inline uint32_t depth_of(const op &op)
{
    return op.convolves ? window_taps(op.window) * op.input.pitch : layout_size(op.input);
}

template <class T> const T *weights_of(const device_parameters &parameters, const op &op)
{
    return static_cast<const T *>(parameters.weights) + op.weight;
}

#endif
