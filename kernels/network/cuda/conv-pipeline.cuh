/*
 * A convolution, or its transpose, on Hopper. One block stays on each multiprocessor and takes tile
 * after tile of one stretch of channels. Its warps have three roles, which run side by side:
 *
 *     one thread         has TMA bring a panel of pixels and one of filters for each tap
 *     two warpgroups     multiply those, and stage the finished tile in shared memory
 *     the others         take that through the epilogue, and sum it for batch normalisation
 */
#ifndef NETWORK_CUDA_CONV_PIPELINE_CUH
#define NETWORK_CUDA_CONV_PIPELINE_CUH

#include "kernels/network/cuda/epilogues.cuh"
#include "kernels/network/cuda/sweep.cuh"

constexpr uint32_t MULTIPLYING_GROUPS = 2;

template <uint32_t ROWS, uint32_t COLUMNS> struct ConvTile {
    static constexpr uint32_t rows = ROWS, columns = COLUMNS, panels = ceil_div(COLUMNS, PANEL);
    static constexpr uint32_t bands = ROWS / MULTIPLYING_GROUPS / GROUP_ROWS; /* of each group */
    /* The largest tile's sums leave registers for only one group more. */
    static constexpr uint32_t finishing_threads = bands * COLUMNS > 128 ? GROUP : 2 * GROUP;
    static constexpr uint32_t threads = (1 + MULTIPLYING_GROUPS) * GROUP + finishing_threads;

    struct Slot {
        Line pixels[ROWS], filters[panels * PANEL];
    };
    using Staged = bf16[ROWS][COLUMNS + VEC8]; /* the spare vec8 spreads rows over the banks */
    using Slots = Ring<Slot, (HOPPER_SHARED_BYTES - sizeof(Staged) - 1024) / sizeof(Slot)>;

    struct Shared : Slots {
        alignas(16) Staged staged;
        Mbarrier staging_filled, staging_emptied;
        float biases[COLUMNS];
    };
    static_assert(sizeof(Shared) <= HOPPER_SHARED_BYTES);
};

/* Along one axis: the filter's taps that reach a pixel, and where in the sweep's window they are.
 */
struct Taps {
    uint32_t first, count, offset;
};

/*
 * A strided convolution's transpose is several plain ones: a phase for each remainder of a pixel's
 * coordinates by the stride, with only those taps that meet no zeros.
 */
struct Convolution {
    Sweep sweep;
    Panels filters;
    Taps taps[LONGEST_SWEEP_STEP]; /* by the remainder */
    Divisor phases_along, tiles_a_phase, column_tiles;
    uint32_t side, stride, depth; /* the last is the channels that are summed over */
    layout result;
    Master<bf16> master;
    uint32_t bias;
    channel_sums sums;
    const step *now;
};

template <class Tile, bool TRANSPOSED, class Epilogue> struct ConvPipeline {
    static constexpr uint32_t fold = Epilogue::fold, places = Tile::rows / fold;

    const Convolution &job;
    typename Tile::Shared &shared;
    uint32_t lane, first_column; /* blocks of one lane take the same pixels */

    struct Share {
        uint32_t first_place, phase_y, phase_x;
    };

    template <class Work> DEVICE void for_tiles(Work work) const
    {
        uint32_t lanes = gridDim.x, phases = job.phases_along.value * job.phases_along.value;
        job.column_tiles.peel(lanes);
#pragma unroll 1
        for (uint32_t tile = lane; tile < phases * job.tiles_a_phase.value; tile += lanes) {
            uint32_t phase = tile, first_place = job.tiles_a_phase.peel(phase) * places;
            uint32_t phase_x = job.phases_along.peel(phase);
            work(Share{first_place, phase, phase_x});
        }
    }

    /* Where it pools, each quarter of the tile's rows has one corner of every pool. */
    DEVICE void request(typename Tile::Slot &slot, Mbarrier &barrier, Sweep::Origin origin,
                        uint32_t channel, uint32_t y, uint32_t x, uint32_t tap) const
    {
        UNROLLED
        for (uint32_t corner = 0; corner < fold; corner++)
            job.sweep.request(slot.pixels + corner * places, origin, channel,
                              y + corner / 2 * job.stride, x + corner % 2 * job.stride, barrier);
        UNROLLED
        for (uint32_t first = 0; first < Tile::columns; first += PANEL)
            job.filters.request(slot.filters + first, TRANSPOSED ? channel : first_column + first,
                                tap, TRANSPOSED ? first_column + first : channel, barrier);
    }

    DEVICE void load() const
    {
        typename Tile::Slots::Cursor cursor = {shared};
        int32_t onward = TRANSPOSED ? -1 : 1, tap_step = job.phases_along.value;
        for_tiles([&](Share share) {
            Sweep::Origin origin = job.sweep.origin(share.first_place);
            Taps down = job.taps[share.phase_y], along = job.taps[share.phase_x];
            for (uint32_t i = 0; i < down.count; i++)
                for (uint32_t j = 0; j < along.count; j++)
#pragma unroll 1
                    for (uint32_t channel = 0; channel < job.depth; channel += PANEL)
                        cursor.fill(sizeof(typename Tile::Slot), [&](auto &slot, auto &barrier) {
                            request(slot, barrier, origin, channel, down.offset + i * onward,
                                    along.offset + j * onward,
                                    (down.first + i * tap_step) * job.side + along.first +
                                        j * tap_step);
                        });
        });
    }

    using Sums = float4[Tile::bands][Tile::columns / VEC8];

    DEVICE void stage(Sums &sums, uint32_t top) const
    {
        uint2 corner = fragment_corner<true>();
        uint32_t row = top + threadIdx.x % GROUP / WARP * FRAGMENT + corner.x;
        UNROLLED
        for (uint32_t band = 0; band < Tile::bands; band++) {
            UNROLLED
            for (uint32_t j = 0; j < Tile::columns / VEC8; j += 2)
                store_fragment(&shared.staged[row + band * GROUP_ROWS][j * VEC8 + corner.y],
                               settled(sums[band][j]), settled(sums[band][j + 1]));
        }
    }

    /* TERMS is less than a panel only where the channels are. */
    template <uint32_t TERMS> DEVICE void multiply(uint32_t group) const
    {
        typename Tile::Slots::Cursor cursor = {shared};
        uint32_t top = group * Tile::bands * GROUP_ROWS, phase = 0;
        for_tiles([&](Share share) {
            Sums sums;
            UNROLLED
            for (uint32_t j = 0; j < Tile::columns / VEC8; j++) {
                float2 pair = {};
                if (!TRANSPOSED)
                    pair = reinterpret_cast<float2 *>(shared.biases)[4 * j + threadIdx.x % 4];
                UNROLLED
                for (uint32_t band = 0; band < Tile::bands; band++)
                    settled(sums[band][j] = {pair.x, pair.y, pair.x, pair.y});
            }
            uint32_t taps = job.taps[share.phase_y].count * job.taps[share.phase_x].count;
            cursor.consume(taps * ceil_div(job.depth, PANEL), [&](const auto &slot) {
                UNROLLED
                for (uint32_t term = 0; term < TERMS; term += FRAGMENT) {
                    UNROLLED
                    for (uint32_t band = 0; band < Tile::bands; band++)
                        start_multiply_add<true, !TRANSPOSED>(
                            sums[band],
                            k_major_descriptor(slot.pixels + top + band * GROUP_ROWS, term),
                            TRANSPOSED ? mn_major_descriptor(slot.filters, term)
                                       : k_major_descriptor(slot.filters, term));
                }
            });
            shared.staging_emptied.await(phase ^= 1);
            stage(sums, top);
            shared.staging_filled.arrive_as_warp();
        });
    }

    static constexpr uint32_t per_row = Tile::columns / VEC8, NO_ROW = UINT32_MAX;
    static constexpr uint32_t rows_at_once = Tile::finishing_threads / per_row;

    /* Of the result, for one of the tile's places. */
    DEVICE uint32_t result_row(Share share, uint32_t place) const
    {
        place += share.first_place;
        if (place >= job.sweep.places)
            return NO_ROW;
        if (!TRANSPOSED || job.stride == 1)
            return place;
        uint32_t x = job.sweep.along.peel(place) * job.stride + share.phase_x;
        uint32_t y = job.sweep.down.peel(place) * job.stride + share.phase_y;
        return x < job.result.width && y < job.result.height
                   ? (place * job.result.height + y) * job.result.width + x
                   : NO_ROW;
    }

    /* Brings all that a tile's epilogue will read into L2, so that it waits for memory once. */
    DEVICE void prefetch(const Epilogue &epilogue, Share share, uint32_t thread) const
    {
        for (uint32_t line = thread; line < places * Tile::panels;
             line += Tile::finishing_threads) {
            uint32_t row = result_row(share, line / Tile::panels);
            uint32_t column = first_column + line % Tile::panels * PANEL;
            if (row == NO_ROW || column >= job.result.pitch)
                continue;
            epilogue.prefetch(row, column);
            if (TRANSPOSED && job.sums.blocks)
                prefetch_line(factors(row, column));
        }
    }

    DEVICE const bf16 *factors(uint32_t row, uint32_t column) const
    {
        return static_cast<const bf16 *>(job.sums.factors) + row * job.result.pitch + column;
    }

    DEVICE Vec8 staged_at(const Epilogue &epilogue, uint32_t place, uint32_t within,
                          uint32_t row) const
    {
        auto at = [&](uint32_t corner) {
            return reinterpret_cast<Packed<bf16> &>(shared.staged[corner * places + place][within])
                .unpacked();
        };
        Vec8 vec = at(0);
        if constexpr (fold > 1) {
            Packed<uint8_t> argmax = {};
            UNROLLED
            for (uint32_t corner = 1; corner < fold; corner++)
                keep_larger(vec, argmax, at(corner), corner);
            epilogue.store_argmax(row, first_column + within, argmax);
        }
        return vec;
    }

    /* By way of the ring, which has been used up. */
    DEVICE void store_channel_sums(const Vec8 &plain, const Vec8 &products, uint32_t thread) const
    {
        auto parts = reinterpret_cast<float2 *>(shared.slots);
        UNROLLED
        for (int i = 0; i < VEC8; i++)
            parts[thread * VEC8 + i] = {plain[i], products[i]};
        asm volatile("bar.sync 1, %0;" ::"n"(Tile::finishing_threads) : "memory");
        if (thread >= Tile::columns || first_column + thread >= job.result.pitch)
            return;
        double2 total = {};
#pragma unroll 8
        for (uint32_t row = 0; row < rows_at_once; row++) {
            float2 part = parts[row * Tile::columns + thread];
            total = {total.x + part.x, total.y + part.y};
        }
        static_cast<double2 *>(
            job.sums.of_blocks)[lane * job.result.pitch + first_column + thread] = total;
    }

    DEVICE void finish(const Epilogue &epilogue, const step &now, uint32_t thread) const
    {
        constexpr uint32_t at_once = fold > 1 ? 1 : places >= 4 * rows_at_once ? 4 : 2;
        uint32_t within = thread % per_row * VEC8, column = first_column + within, phase = 1;
        uint32_t present_rows = now.count * layout_pixels(job.result);
        Vec8 plain = {}, products = {};
        for_tiles([&](Share share) {
            prefetch(epilogue, share, thread);
            shared.staging_filled.await(phase ^= 1);
#pragma unroll 1
            for (uint32_t top = thread / per_row; top < places && column < job.result.pitch;
                 top += at_once * rows_at_once) {
                uint32_t rows[at_once];
                typename Epilogue::Fetched fetched[at_once];
                Packed<bf16> others[at_once] = {};
                UNROLLED
                for (uint32_t i = 0; i < at_once; i++) {
                    if ((rows[i] = result_row(share, top + i * rows_at_once)) == NO_ROW)
                        continue;
                    fetched[i] = epilogue.fetch(rows[i], column);
                    if (TRANSPOSED && job.sums.blocks)
                        others[i] = fetch_vec8(factors(rows[i], column));
                }
                UNROLLED
                for (uint32_t i = 0; i < at_once; i++) {
                    if (rows[i] == NO_ROW)
                        continue;
                    Vec8 vec = staged_at(epilogue, top + i * rows_at_once, within, rows[i]);
                    vec = epilogue.apply(now, rows[i], column, vec, fetched[i]);
                    if (job.sums.blocks && rows[i] < present_rows) {
                        plain += vec;
                        products.add_product(vec, TRANSPOSED ? others[i].unpacked() : vec);
                    }
                }
            }
            shared.staging_emptied.arrive_as_warp();
        });
        if (job.sums.blocks)
            store_channel_sums(plain, products, thread);
    }
};

template <class Tile, bool TRANSPOSED, class Epilogue>
__global__ __launch_bounds__(Tile::threads,
                             1) void convolve_tiles(const __grid_constant__ Convolution job,
                                                    const __grid_constant__ Epilogue epilogue)
{
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(RING_ALIGNMENT) char memory[];
        auto &shared = *reinterpret_cast<typename Tile::Shared *>(memory);
        uint32_t lane = blockIdx.x, first_column = job.column_tiles.peel(lane) * Tile::columns;
        uint32_t group = uniform(threadIdx.x / GROUP);
        const ConvPipeline<Tile, TRANSPOSED, Epilogue> pipeline = {job, shared, lane, first_column};
        const step now = *job.now;
        if (threadIdx.x == 0) {
            shared.reset(MULTIPLYING_GROUPS * GROUP / WARP);
            shared.staging_filled.reset(MULTIPLYING_GROUPS * GROUP / WARP);
            shared.staging_emptied.reset(Tile::finishing_threads / WARP);
            fence_async_proxy();
            prefetch_map(job.sweep.map);
            prefetch_map(job.filters.map);
        }
        __syncthreads();
        enter();

        constexpr bool largest = Tile::finishing_threads == GROUP;
        if (group == 0) {
            shrink_registers<40>();
            if (threadIdx.x == 0)
                pipeline.load();
        } else if (group <= MULTIPLYING_GROUPS) {
            largest ? grow_registers<160>() : shrink_registers<96>();
            if constexpr (!TRANSPOSED) {
                if (uint32_t i = threadIdx.x - GROUP; i < Tile::columns)
                    shared.biases[i] = first_column + i < job.result.pitch
                                           ? job.master.get(job.bias + first_column + i)
                                           : 0;
                asm volatile("bar.sync 2, %0;" ::"n"(MULTIPLYING_GROUPS * GROUP) : "memory");
            }
            if (job.depth <= PANEL / 4)
                pipeline.template multiply<PANEL / 4>(group - 1);
            else if (job.depth <= PANEL / 2)
                pipeline.template multiply<PANEL / 2>(group - 1);
            else
                pipeline.template multiply<PANEL>(group - 1);
        } else {
            grow_registers<largest ? 152 : 120>();
            pipeline.finish(epilogue, now, threadIdx.x - (1 + MULTIPLYING_GROUPS) * GROUP);
        }
    }
}

/* `job_for` makes the job, given the places that one request is to bring. */
template <bool TRANSPOSED, class Epilogue, class Job>
void convolve_in_pipeline(const queue &queue, tile_choice choice, const Epilogue &epilogue,
                          Job job_for)
{
    auto in = [&](auto tile) {
        using Tile = decltype(tile);
        Convolution job = job_for(Tile::rows / Epilogue::fold);
        launch(queue, ORDER_AFTER, convolve_tiles<Tile, TRANSPOSED, Epilogue>,
               choice.lanes * job.column_tiles.value, Tile::threads, sizeof(typename Tile::Shared),
               job, epilogue);
    };
    if (choice.columns == 32)
        in(ConvTile<256, 32>());
    else if (choice.columns == 64)
        choice.rows == 128 ? in(ConvTile<128, 64>()) : in(ConvTile<256, 64>());
    else
        choice.rows == 128 ? in(ConvTile<128, 128>()) : in(ConvTile<256, 128>());
}

#endif
