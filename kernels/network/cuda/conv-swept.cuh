/*
 * The pipeline for any convolution: for each tap, TMA brings a panel of pixels and one of filters.
 */
#ifndef NETWORK_CUDA_CONV_SWEPT_CUH
#define NETWORK_CUDA_CONV_SWEPT_CUH

#include "kernels/network/cuda/conv-tiles.cuh"
#include "kernels/network/cuda/sweep.cuh"

/* Along one axis: the filter's taps that reach a pixel, and their place in the sweep's window. */
struct Taps {
    uint32_t first, count, offset;
};

struct SweptJob : Tiling {
    Sweep sweep;
    Panels filters;
    Taps taps[LONGEST_SWEEP_STEP]; /* by the phase, which has only those that meet no zeros */
    uint32_t side, stride, depth;  /* the last is the channels that are summed over */
};

template <class Tile, bool TRANSPOSED, uint32_t FOLD>
struct SweptPipeline : ConvBlock<Tile, TRANSPOSED, FOLD> {
    using Job = SweptJob;
    static constexpr bool may_have_phases = TRANSPOSED;

    struct Slot {
        Line pixels[Tile::rows], filters[ceil_div(Tile::columns, PANEL) * PANEL];
    };
    using Slots =
        Ring<Slot, (HOPPER_SHARED_BYTES - sizeof(typename Tile::Staging) - 256) / sizeof(Slot)>;
    struct Shared : Slots {
        typename Tile::Staging staging;
    };
    static_assert(sizeof(Shared) <= HOPPER_SHARED_BYTES);

    const Job &job;
    Shared &shared;

    /* Where it pools, each quarter of the tile's rows has one corner of every pool. */
    static DEVICE uint32_t tile_row(uint32_t place, uint32_t corner)
    {
        return corner * Tile::rows / FOLD + place;
    }

    DEVICE void prepare() const
    {
        if (threadIdx.x > 0)
            return;
        shared.reset(MULTIPLYING_THREADS / WARP);
        fence_async_proxy();
        prefetch_map(job.sweep.map);
        prefetch_map(job.filters.map);
    }

    DEVICE void request(Slot &slot, Mbarrier &barrier, Sweep::Origin origin, uint32_t channel,
                        uint32_t y, uint32_t x, uint32_t tap) const
    {
        UNROLLED
        for (uint32_t corner = 0; corner < FOLD; corner++)
            job.sweep.request(slot.pixels + tile_row(0, corner), origin, channel,
                              y + corner / 2 * job.stride, x + corner % 2 * job.stride, barrier);
        UNROLLED
        for (uint32_t first = 0; first < Tile::columns; first += PANEL) {
            uint32_t column = this->first_column + first;
            job.filters.request(slot.filters + first, TRANSPOSED ? channel : column, tap,
                                TRANSPOSED ? column : channel, barrier);
        }
    }

    DEVICE void load() const
    {
        if (threadIdx.x > 0)
            return;
        typename Slots::Cursor cursor = {shared};
        int32_t onward = TRANSPOSED ? -1 : 1, tap_step = job.phases_along.value;
        this->for_tiles([&](Share share) {
            Sweep::Origin origin = job.sweep.origin(share.first_place);
            Taps down = job.taps[share.phase_y], along = job.taps[share.phase_x];
            for (uint32_t i = 0; i < down.count; i++)
                for (uint32_t j = 0; j < along.count; j++)
#pragma unroll 1
                    for (uint32_t channel = 0; channel < job.depth; channel += PANEL)
                        cursor.fill(sizeof(Slot), [&](Slot &slot, Mbarrier &barrier) {
                            request(slot, barrier, origin, channel, down.offset + i * onward,
                                    along.offset + j * onward,
                                    (down.first + i * tap_step) * job.side + along.first +
                                        j * tap_step);
                        });
        });
    }

    DEVICE void multiply() const
    {
        typename Slots::Cursor cursor = {shared};
        uint32_t top = uniform(this->warp_top()) / GROUP_ROWS * GROUP_ROWS;
        this->load_biases();
        this->make_tiles([&](Share share, auto &sums) {
            uint32_t taps = job.taps[share.phase_y].count * job.taps[share.phase_x].count;
            cursor.consume(taps * ceil_div(job.depth, PANEL), [&](const Slot &slot) {
                UNROLLED
                for (uint32_t term = 0; term < PANEL; term += FRAGMENT) {
                    UNROLLED
                    for (uint32_t band = 0; band < Tile::bands; band++)
                        start_multiply_add<true, !TRANSPOSED>(
                            sums[band],
                            k_major_descriptor(slot.pixels + top + band * GROUP_ROWS, term),
                            TRANSPOSED ? mn_major_descriptor(slot.filters, term)
                                       : k_major_descriptor(slot.filters, term));
                }
            });
        });
    }
};

template <bool TRANSPOSED, class Epilogue>
void convolve_swept(const queue &queue, tile_choice choice, const SweptJob &job,
                    const Epilogue &epilogue)
{
    auto in = [&](auto tile) {
        using Pipeline = SweptPipeline<decltype(tile), TRANSPOSED, Epilogue::fold>;
        launch_pipeline<Pipeline>(queue, choice, job, epilogue, sizeof(typename Pipeline::Shared));
    };
    if (choice.columns == 64)
        choice.rows == 128 ? in(ConvTile<128, 64>()) : in(ConvTile<256, 64>());
    else
        choice.rows == 128 ? in(ConvTile<128, 128>()) : in(ConvTile<256, 128>());
}

#endif
