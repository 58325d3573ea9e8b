/*
 * The tiled product: one block makes one tile of the result, and hands it to an epilogue.
 *
 * Slices of both operands stream through a ring in shared memory. Warps share out the tile's rows
 * and columns, and in small tiles each slice's terms too, since a small product has too few tiles
 * to hide latency any other way. Their sums then meet in shared memory, a layer for each share.
 */
#ifndef NETWORK_CUDA_TILE_CUH
#define NETWORK_CUDA_TILE_CUH

#include "kernels/network/cuda/hopper.cuh"
#include "kernels/network/cuda/spread.cuh"
#include "kernels/network/cuda/store-tile.cuh"

constexpr uint32_t MOST_SLOTS = 16;

template <class Left, class Right>
constexpr bool suit_tma = std::is_same_v<decltype(Left::matrix), Plain<bf16>>
    &&std::is_same_v<decltype(Right::matrix), Plain<bf16>>;

/* A block's part of a product. Each way of streaming it calls `meanwhile` once loads are flying. */
template <class Tile, class Left, class Right> struct Mainloop {
    const Left &left;
    const Right &right;
    const Problem &problem;
    Slot<Tile, Left, Right> *ring;
    uint32_t top, first_column;
    uint32_t first_term = blockIdx.y * problem.split_depth;
    uint32_t slices = ceil_div(min(problem.split_depth, problem.depth - first_term), Tile::terms);
    bool weights_first = problem.when == ORDER_WEIGHTS_FIRST;

    DEVICE uint32_t term(uint32_t slice) const
    {
        return first_term + slice * Tile::terms;
    }
    DEVICE typename Tile::Layers layers() const
    {
        return reinterpret_cast<typename Tile::Layers>(ring);
    }

    /* Every thread copies its pieces with cp.async, into all of the ring but the slot in use. */
    template <class Sums, class Work> DEVICE void by_threads(Sums &&sums, Work meanwhile)
    {
        constexpr uint32_t ahead = Tile::slots - 1;
        auto copy_left = [&](uint32_t slice) {
            ring[slice % Tile::slots].left.template start_copy<Tile::threads>(left, top,
                                                                              term(slice));
        };
        auto copy_right = [&](uint32_t slice) {
            ring[slice % Tile::slots].right.template start_copy<Tile::threads>(right, first_column,
                                                                               term(slice));
        };
#pragma unroll 1
        for (uint32_t slice = 0; weights_first && slice < min(slices, ahead); slice++)
            copy_right(slice);
        enter(problem.when);
#pragma unroll 1
        for (uint32_t slice = 0; slice < ahead; slice++) {
            if (slice < slices)
                copy_left(slice);
            if (slice < slices && !weights_first)
                copy_right(slice);
            asm volatile("cp.async.commit_group;");
        }
        meanwhile();
#pragma unroll 1
        for (uint32_t slice = 0; slice < slices; slice++) {
            asm volatile("cp.async.wait_group %0;" ::"n"(ahead - 1) : "memory");
            __syncthreads();
            if (slice + ahead < slices) {
                copy_left(slice + ahead);
                copy_right(slice + ahead);
            }
            asm volatile("cp.async.commit_group;");
            sums.add(ring[slice % Tile::slots]);
        }
        sums.store(layers());
    }

    /* Thread N asks TMA to fill slot N, and asks again each time that it is used up. */
    template <class Work> DEVICE void start_tma(Mbarrier *barriers, Work meanwhile)
    {
        uint32_t mine = threadIdx.x;
        bool fills = mine < problem.slots && mine < slices;
        for (uint32_t slot = 0; mine == 0 && slot < problem.slots; slot++)
            barriers[slot].reset();
        if (mine == 0)
            fence_async_proxy();
        __syncthreads();
        if (fills) {
            barriers[mine].expect(sizeof *ring);
            prefetch_map(left.matrix.map);
            if (weights_first)
                request(ring[mine].right, right.matrix.map, first_column, term(mine),
                        barriers[mine]);
            else
                prefetch_map(right.matrix.map);
        }
        enter(problem.when);
        if (fills)
            request(ring[mine].left, left.matrix.map, top, term(mine), barriers[mine]);
        if (fills && !weights_first)
            request(ring[mine].right, right.matrix.map, first_column, term(mine), barriers[mine]);
        meanwhile();
    }
    template <class Sums> DEVICE void by_tma(Mbarrier *barriers, Sums &&sums)
    {
        constexpr uint32_t lag = std::decay_t<Sums>::lag;
        uint32_t slot = 0, last_slot = 0, phase = 0;
#pragma unroll 1
        for (uint32_t slice = 0; slice < slices; slice++) {
            barriers[slot].await(phase);
            sums.add(ring[slot]);
            if (uint32_t next = slice - lag + problem.slots; slice + 1 > lag && next < slices) {
                __syncthreads();
                if (uint32_t used = lag ? last_slot : slot; threadIdx.x == used) {
                    barriers[used].expect(sizeof *ring);
                    request(ring[used].left, left.matrix.map, top, term(next), barriers[used]);
                    request(ring[used].right, right.matrix.map, first_column, term(next),
                            barriers[used]);
                }
            }
            last_slot = slot++;
            phase ^= slot == problem.slots;
            slot = slot == problem.slots ? 0 : slot;
        }
        sums.store(layers());
    }

    template <class Work> DEVICE void run(bool sum_rows, Work meanwhile)
    {
        if constexpr (ARCHITECTURE < 900 || !suit_tma<Left, Right>) {
            by_threads(WarpMma<Tile>{sum_rows}, meanwhile);
        } else {
            __shared__ Mbarrier barriers[MOST_SLOTS];
            __shared__ __align__(128) uint32_t ones[2 * WARP];
            if (sum_rows && threadIdx.x < 2 * WARP) {
                ones[threadIdx.x] = TWO_ONES;
                fence_async_proxy();
            }
            start_tma(barriers, meanwhile);
            if constexpr (!HAS_WGMMA || !suits_wgmma<Tile>)
                by_tma(barriers, WarpMma<Tile>{sum_rows});
            else if (sum_rows)
                by_tma(barriers, WarpgroupMma<Tile, true>{ones});
            else
                by_tma(barriers, WarpgroupMma<Tile, false>{ones});
        }
    }
};

template <class Tile, class Left, class Right, class Epilogue>
__global__ __launch_bounds__(Tile::threads, 512 / Tile::threads) void multiply_tile(
    const __grid_constant__ Left left, const __grid_constant__ Right right,
    const __grid_constant__ Epilogue epilogue, const __grid_constant__ Problem problem)
{
    extern __shared__ __align__(1024) char shared[]; /* the period of the slices' swizzle */
    const step now = *problem.now;
    uint32_t tiles_along = ceil_div(problem.columns, Tile::columns);
    uint32_t top = blockIdx.x / tiles_along * Tile::rows;
    uint32_t first_column = blockIdx.x % tiles_along * Tile::columns;
    if (top >= problem.rows)
        return hold_place();
    Mainloop<Tile, Left, Right> mainloop = {
        left, right,       problem, reinterpret_cast<Slot<Tile, Left, Right> *>(shared),
        top,  first_column};
    StoreTile<Tile, Epilogue> store_tile = {epilogue, problem, top, first_column, {}, {}};

    mainloop.run(Epilogue::takes_row_sums && first_column == 0, [&] { store_tile.begin(); });
    if (problem.splits == 1)
        store_tile.finish_whole(now, mainloop.layers());
    else
        store_tile.finish_split(mainloop.layers());
    leave(problem.when);
}

#endif
