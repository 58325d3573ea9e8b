/*
 * A convolution, or its transpose, on Hopper. One block stays on each multiprocessor and takes tile
 * after tile of one stretch of channels. Its warpgroups have three roles, which run side by side:
 *
 *     the first       brings operands into shared memory
 *     the next two    multiply those, and stage the finished tile there
 *     the others      take that through the epilogue, and sum it for batch normalisation
 *
 * A pipeline, in conv-swept.cuh or conv-direct.cuh, adds the first two roles to what is here.
 */
#ifndef NETWORK_CUDA_CONV_TILES_CUH
#define NETWORK_CUDA_CONV_TILES_CUH

#include "kernels/network/cuda/epilogues.cuh"
#include "kernels/network/cuda/hopper.cuh"

constexpr uint32_t MULTIPLYING_THREADS = 2 * GROUP;

template <uint32_t ROWS, uint32_t COLUMNS> struct ConvTile {
    static constexpr uint32_t rows = ROWS, columns = COLUMNS;
    static constexpr uint32_t bands = ROWS / 2 / GROUP_ROWS; /* of each multiplying group */
    /* The largest tile's sums leave registers for only one group more. */
    static constexpr uint32_t finishing_threads = bands * COLUMNS > 128 ? GROUP : 2 * GROUP;
    static constexpr uint32_t threads = GROUP + MULTIPLYING_THREADS + finishing_threads;

    struct Staging {
        alignas(16) bf16 values[ROWS][COLUMNS + VEC8]; /* the spare spreads rows over the banks */
        Mbarrier filled, emptied;
        float biases[COLUMNS];
    };
};

/*
 * The result's pixels, as places in a grid for each image. A strided convolution's transpose is
 * several plain ones: a phase for each remainder of a pixel's coordinates by the stride.
 */
struct Tiling {
    Divisor along, down;
    uint32_t places;
    Divisor phases_along, tiles_a_phase, column_tiles;
    layout result;
    Master<bf16> master;
    uint32_t bias;
    channel_sums sums;
    const step *now;

    Tiling(const queue &queue, const device_parameters &parameters, const op &op, gemm_form form,
           channel_sums wanted)
        : along(grid_of(op, form).width), down(grid_of(op, form).height),
          places(queue.rows * along.value * down.value),
          phases_along(form == FORM_FORWARD ? 1 : op.window.stride),
          tiles_a_phase(ceil_div(places, op.tiles[form].rows / fold_of(op, form))),
          column_tiles(ceil_div(grid_of(op, form).pitch, op.tiles[form].columns)),
          result(form == FORM_FORWARD ? op.output : op.input), master(parameters), bias(op.bias),
          sums(wanted), now(queue.step)
    {
    }
    static layout grid_of(const op &op, gemm_form form)
    {
        return form == FORM_FORWARD ? op.output
                                    : layout{ceil_div(op.input.height, op.window.stride),
                                             ceil_div(op.input.width, op.window.stride),
                                             op.input.channels, op.input.pitch};
    }
    /* The tile's rows that pooling makes one place of. */
    static uint32_t fold_of(const op &op, gemm_form form)
    {
        return form == FORM_FORWARD && op.pools ? 4 : 1;
    }
};

struct Share {
    uint32_t tile, first_place, phase_y, phase_x;
};

/* What every role knows of its block. */
template <class TILE, bool TRANSPOSED, uint32_t FOLD> struct ConvBlock {
    using Tile = TILE;
    static constexpr bool transposed = TRANSPOSED;
    static constexpr uint32_t fold = FOLD, places = Tile::rows / FOLD;

    const Tiling &tiling;
    typename Tile::Staging &staging;
    uint32_t lane = blockIdx.x; /* blocks of one lane take the same pixels */
    uint32_t first_column = tiling.column_tiles.peel(lane) * Tile::columns;

    DEVICE uint32_t lanes() const
    {
        uint32_t count = gridDim.x;
        tiling.column_tiles.peel(count);
        return count;
    }

    DEVICE Share share_of(uint32_t tile) const
    {
        uint32_t phase = tile, first_place = tiling.tiles_a_phase.peel(phase) * places;
        uint32_t phase_x = tiling.phases_along.peel(phase);
        return {tile, first_place, phase, phase_x};
    }

    DEVICE bool exists(Share share) const
    {
        return share.phase_y < tiling.phases_along.value;
    }

    template <class Work> DEVICE void for_tiles(Work work) const
    {
#pragma unroll 1
        for (Share share = share_of(lane); exists(share); share = share_of(share.tile + lanes()))
            work(share);
    }

    using Sums = float4[Tile::bands][Tile::columns / VEC8];

    /* The first of this multiplying warp's rows, in its first band. */
    static DEVICE uint32_t warp_top()
    {
        return (threadIdx.x / GROUP - 1) * Tile::bands * GROUP_ROWS +
               threadIdx.x % GROUP / WARP * FRAGMENT;
    }

    DEVICE void load_biases() const
    {
        if (uint32_t i = threadIdx.x - GROUP; !TRANSPOSED && i < Tile::columns)
            staging.biases[i] = first_column + i < tiling.result.pitch
                                    ? tiling.master.get(tiling.bias + first_column + i)
                                    : 0;
    }

    /* `add` sums a tile's products. What the multiplying threads stored before, they all see. */
    template <class Add> DEVICE void make_tiles(Add add) const
    {
        await_threads<2, MULTIPLYING_THREADS>();
        uint32_t phase = 0;
        for_tiles([&](Share share) {
            Sums sums;
            UNROLLED
            for (uint32_t j = 0; j < Tile::columns / VEC8; j++) {
                float2 pair = {};
                if (!TRANSPOSED)
                    pair = reinterpret_cast<float2 *>(staging.biases)[4 * j + threadIdx.x % 4];
                UNROLLED
                for (uint32_t band = 0; band < Tile::bands; band++)
                    settled(sums[band][j] = {pair.x, pair.y, pair.x, pair.y});
            }
            add(share, sums);
            staging.emptied.await(phase ^= 1);
            stage(sums);
            staging.filled.arrive_as_warp();
        });
    }

    DEVICE void stage(Sums &sums) const
    {
        uint2 corner = fragment_corner<true>();
        UNROLLED
        for (uint32_t band = 0, row = warp_top() + corner.x; band < Tile::bands; band++) {
            UNROLLED
            for (uint32_t j = 0; j < Tile::columns / VEC8; j += 2)
                store_fragment(&staging.values[row + band * GROUP_ROWS][j * VEC8 + corner.y],
                               settled(sums[band][j]), settled(sums[band][j + 1]));
        }
    }
};

/* A thread of the third role. It keeps to one vec8 of channels. */
template <class Pipeline> struct Finisher {
    using Tile = typename Pipeline::Tile;
    static constexpr uint32_t per_row = Tile::columns / VEC8, NO_ROW = UINT32_MAX;
    static constexpr uint32_t rows_apart = Tile::finishing_threads / per_row;
    static constexpr uint32_t turns = Pipeline::places / rows_apart;

    const Pipeline &block;
    const step &now;
    const Tiling &tiling = block.tiling;
    uint32_t thread = threadIdx.x - GROUP - MULTIPLYING_THREADS;
    uint32_t within = thread % per_row * VEC8, column = block.first_column + within;
    Vec8 plain = {}, products = {};

    /* Of the result, for one of the tile's places. */
    DEVICE uint32_t result_row(Share share, uint32_t place) const
    {
        uint32_t stride = tiling.phases_along.value, row = place += share.first_place;
        bool present = place < tiling.places && column < tiling.result.pitch;
        if (Pipeline::may_have_phases && stride > 1) {
            uint32_t x = tiling.along.peel(place) * stride + share.phase_x;
            uint32_t y = tiling.down.peel(place) * stride + share.phase_y;
            present &= x < tiling.result.width && y < tiling.result.height;
            row = (place * tiling.result.height + y) * tiling.result.width + x;
        }
        return present ? row : NO_ROW;
    }

    DEVICE const bf16 *factors(uint32_t row) const
    {
        return static_cast<const bf16 *>(tiling.sums.factors) +
               (row * tiling.result.pitch + column);
    }

    /* Brings all that a tile's epilogue will read into L2. */
    template <class Epilogue> DEVICE void prefetch(const Epilogue &epilogue, Share share) const
    {
        constexpr uint32_t sharers = per_row < 8 ? per_row : 8; /* of a line */
#pragma unroll 1
        for (uint32_t turn = thread % sharers; block.exists(share) && turn < turns;
             turn += sharers) {
            uint32_t row = result_row(share, thread / per_row + turn * rows_apart);
            if (row == NO_ROW)
                continue;
            epilogue.prefetch(row, column);
            if (Pipeline::transposed && tiling.sums.blocks)
                prefetch_line(factors(row));
        }
    }

    template <class Epilogue>
    DEVICE Vec8 staged_at(const Epilogue &epilogue, uint32_t place, uint32_t row) const
    {
        auto at = [&](uint32_t corner) {
            bf16 &first = block.staging.values[Pipeline::tile_row(place, corner)][within];
            return Packed<bf16>(reinterpret_cast<Packed<bf16> &>(first)).unpacked();
        };
        Vec8 vec = at(0);
        if constexpr (Pipeline::fold > 1) {
            Packed<uint8_t> argmax = {};
            UNROLLED
            for (uint32_t corner = 1; corner < Pipeline::fold; corner++)
                keep_larger(vec, argmax, at(corner), corner);
            epilogue.store_argmax(row, column, argmax);
        }
        return vec;
    }

    template <uint32_t AT_ONCE, class Epilogue> DEVICE void finish_tiles(const Epilogue &epilogue)
    {
        constexpr uint32_t at_once = AT_ONCE < turns ? AT_ONCE : turns;
        uint32_t present_rows = tiling.sums.blocks ? now.count * layout_pixels(tiling.result) : 0;
        uint32_t phase = 1;
        prefetch(epilogue, block.share_of(block.lane));
        block.for_tiles([&](Share share) {
            prefetch(epilogue, block.share_of(share.tile + block.lanes()));
#pragma unroll 1
            for (uint32_t turn = 0; turn < turns; turn += at_once) {
                uint32_t first = thread / per_row + turn * rows_apart, rows[at_once];
                typename Epilogue::Fetched fetched[at_once];
                Packed<bf16> others[at_once];
                UNROLLED
                for (uint32_t i = 0; i < at_once; i++) {
                    rows[i] = result_row(share, first + i * rows_apart);
                    bool present = rows[i] != NO_ROW;
                    fetched[i] = epilogue.fetch(present ? rows[i] : 0, present ? column : 0);
                    if (Pipeline::transposed && rows[i] < present_rows)
                        others[i] = fetch_vec8(factors(rows[i]));
                }
                if (turn == 0)
                    block.staging.filled.await(phase ^= 1);
                UNROLLED
                for (uint32_t i = 0; i < at_once; i++) {
                    if (rows[i] == NO_ROW)
                        continue;
                    Vec8 vec = staged_at(epilogue, first + i * rows_apart, rows[i]);
                    vec = epilogue.apply(now, rows[i], column, vec, fetched[i]);
                    if (rows[i] < present_rows) {
                        plain += vec;
                        products.add_product(vec,
                                             Pipeline::transposed ? others[i].unpacked() : vec);
                    }
                }
            }
            block.staging.emptied.arrive_as_warp();
        });
    }

    DEVICE void store_channel_sums() const
    {
        auto parts = reinterpret_cast<float2 *>(block.staging.values);
        static_assert(Tile::finishing_threads * VEC8 * sizeof *parts <=
                      sizeof block.staging.values);
        await_threads<1, Tile::finishing_threads>();
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            parts[thread * VEC8 + i] = {plain[i], products[i]};
        await_threads<1, Tile::finishing_threads>();
        uint32_t channel = block.first_column + thread;
        if (thread >= Tile::columns || channel >= tiling.result.pitch)
            return;
        double2 total = {};
#pragma unroll 8
        for (uint32_t row = 0; row < rows_apart; row++) {
            float2 part = parts[row * Tile::columns + thread];
            total = {total.x + part.x, total.y + part.y};
        }
        static_cast<double2 *>(tiling.sums.of_blocks)[channel * tiling.sums.blocks + block.lane] =
            total;
    }

    /* So few warps cannot hide a branch, so the usual epilogue is compiled apart, without them. */
    template <class Epilogue> DEVICE void run(const Epilogue &epilogue)
    {
        if (epilogue.is_usual())
            finish_tiles<4>(epilogue.as_usual());
        else
            finish_tiles<2>(epilogue);
        if (tiling.sums.blocks)
            store_channel_sums();
    }
};

template <class Pipeline, class Epilogue>
__global__ __launch_bounds__(Pipeline::Tile::threads,
                             1) void convolve_tiles(const __grid_constant__
                                                    typename Pipeline::Job job,
                                                    const __grid_constant__ Epilogue epilogue)
{
    if constexpr (HAS_WGMMA) {
        using Tile = typename Pipeline::Tile;
        extern __shared__ __align__(RING_ALIGNMENT) char memory[];
        auto &shared = *reinterpret_cast<typename Pipeline::Shared *>(memory);
        const Pipeline pipeline = {{job, shared.staging}, job, shared};
        const step now = *job.now;
        if (threadIdx.x == 0) {
            shared.staging.filled.reset(MULTIPLYING_THREADS / WARP);
            shared.staging.emptied.reset(Tile::finishing_threads / WARP);
        }
        pipeline.prepare();
        __syncthreads();
        enter();

        constexpr bool largest = Tile::finishing_threads == GROUP;
        if (uint32_t thread = uniform(threadIdx.x); thread < GROUP) {
            shrink_registers<largest ? 40 : 32>();
            pipeline.load();
        } else if (thread < GROUP + MULTIPLYING_THREADS) {
            grow_registers<largest ? 160 : 120>();
            pipeline.multiply();
        } else {
            grow_registers<largest ? 152 : 104>();
            Finisher<Pipeline>{pipeline, now}.run(epilogue);
        }
    }
}

template <class Pipeline, class Epilogue>
void launch_pipeline(const queue &queue, tile_choice choice, const typename Pipeline::Job &job,
                     const Epilogue &epilogue, size_t shared_bytes)
{
    launch(queue, ORDER_AFTER, convolve_tiles<Pipeline, Epilogue>,
           choice.lanes * job.column_tiles.value, Pipeline::Tile::threads, shared_bytes, job,
           epilogue);
}

#endif
