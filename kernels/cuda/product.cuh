/*
 * A whole product: the choice of tile, and the launches. The choice follows from the shapes and
 * the number of multiprocessors, never from a timing, so that a run repeats to the byte.
 */
#ifndef CUDA_PRODUCT_CUH
#define CUDA_PRODUCT_CUH

#include <algorithm>

#include "cuda/tile.cuh"

/* Rows, columns and terms; warps down, along and deep; slices. Each fits 99 KB, as sm_86 needs. */
using TinyTile = Tile<16, 32, 128, 1, 1, 4, 6>;
using SmallTile = Tile<32, 64, 128, 1, 2, 4, 3>;
using SquareTile = Tile<64, 64, 64, 2, 2, 2, 4>;
using TallTile = Tile<128, 32, 32, 4, 1, 1, 4>;
using LongTile = Tile<128, 64, 32, 4, 2, 1, 4>;
using LargeTile = Tile<128, 128, 32, 2, 4, 1, 4>;
using ExactTile = Tile<64, 64, 32, 2, 2, 1, 3>; /* the only one for fp32 */

enum TileKind { TINY, SMALL, SQUARE, TALL, LONG, LARGE, TILE_KINDS };

struct Choice {
    TileKind tile;
    uint32_t splits;
};

enum Form { FORM_FORWARD, FORM_BACKWARD, FORM_LEARN };

/* A unit's product, as rows by columns by depth. */
Choice choose_tiles(const queue &queue, const unit &unit, Form form);

/* Several lanes share an octet's splits, and add them up in a fixed order. */
template <class Epilogue>
__global__ void add_splits(const __grid_constant__ Epilogue epilogue, Problem problem,
                           uint32_t lanes, Divisor octets_along)
{
    const step now = *problem.now;
    uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x, lane = thread & (lanes - 1);
    uint32_t row = thread / lanes, column = octets_along.peel(row) * OCTET;
    uint32_t pitch = octets_along.value * OCTET;
    bool present = row < problem.rows, leads = present && lane == 0;
    enter();

    typename Epilogue::Fetched fetched = {};
    if (leads && column < problem.columns)
        fetched = epilogue.fetch(row, column);
    Octet octet = {};
#pragma unroll 4
    for (uint32_t split = lane; present && split < problem.splits; split += lanes)
        octet += load_octet(problem.partials + (split * problem.rows + row) * pitch + column);
    UNROLLED
    for (int i = 0; i < OCTET; i++)
        octet[i] = sum_of_lanes(octet[i], lanes);

    if (leads && column < problem.columns)
        epilogue.apply(now, row, column, octet, fetched);
    else if constexpr (Epilogue::takes_row_sums)
        if (leads)
            epilogue.apply_sum(now, row, octet[0], epilogue.fetch_for_sum(row));
}

template <class Epilogue>
void finish_product(const queue &queue, const Epilogue &epilogue, const Problem &problem)
{
    constexpr uint32_t threads = 128, splits_a_lane = 4;
    uint32_t lanes = 1, octets_along = partial_pitch<Epilogue>(problem.columns) / OCTET;
    while (lanes < WARP && lanes * splits_a_lane < problem.splits)
        lanes *= 2;
    launch(queue, ORDER_AFTER, add_splits<Epilogue>,
           parts_of(problem.rows * octets_along * lanes, threads), threads, 0, epilogue, problem,
           lanes, Divisor(octets_along));
}

template <class Tile, class Left, class Right, class Epilogue>
void multiply_in(const queue &queue, const Left &left, const Right &right, const Epilogue &epilogue,
                 Problem problem)
{
    uint32_t slices = parts_of(parts_of(problem.depth, Tile::terms), problem.splits);
    problem.split_depth = slices * Tile::terms;
    problem.splits = parts_of(problem.depth, problem.split_depth);
    size_t ring_bytes = std::min(slices, Tile::slices) * sizeof(Slices<Tile, Left, Right>);
    size_t sum_bytes = Tile::warps_deep * Tile::rows * Tile::pitch * sizeof(float);
    dim3 blocks(parts_of(problem.rows, Tile::rows) * parts_of(problem.columns, Tile::columns),
                problem.splits);
    launch(queue, problem.when, multiply_tile<Tile, Left, Right, Epilogue>, blocks, Tile::threads,
           std::max(ring_bytes, sum_bytes), left, right, epilogue, problem);
    if constexpr (Epilogue::fold == 1)
        if (problem.splits > 1)
            finish_product(queue, epilogue, problem);
}

template <class Left, class Right, class Epilogue>
void multiply(const queue &queue, order order, const unit &unit, Form form, const Left &left,
              const Right &right, const Epilogue &epilogue)
{
    Choice choice = choose_tiles(queue, unit, form);
    Problem problem = {left.lines(), right.lines(), left.depth(), choice.splits, 0,
                       unit.scratch, queue.step,    order};
    auto in = [&](auto tile) {
        multiply_in<decltype(tile)>(queue, left, right, epilogue, problem);
    };
    if constexpr (std::is_same_v<typename Left::Value, float>) {
        in(ExactTile());
    } else {
        switch (choice.tile) {
        case TINY:
            return in(TinyTile());
        case SMALL:
            return in(SmallTile());
        case SQUARE:
            return in(SquareTile());
        case TALL:
            return in(TallTile());
        case LONG:
            return in(LongTile());
        default:
            return in(LargeTile());
        }
    }
}

/* The terms of each of a unit's sums, which is a row of its weights. */
inline uint32_t depth_of(const unit &unit)
{
    return unit.kernel ? unit.kernel * unit.kernel * unit.input.pitch : layout_size(unit.input);
}

template <class T> const T *weights_of(const parameters &parameters, const unit &unit)
{
    return static_cast<const T *>(parameters.weights) + unit.weight;
}

#endif
