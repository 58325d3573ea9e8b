/*
 * The pipeline for a convolution of few channels, where TMA would spend longer on fetching each
 * pixel for every tap than the tensor cores on using it. The filters stay in shared memory.
 */
#ifndef NETWORK_CUDA_CONV_DIRECT_CUH
#define NETWORK_CUDA_CONV_DIRECT_CUH

#include "kernels/network/cuda/conv-tiles.cuh"
#include "kernels/network/cuda/strips.cuh"

/* A round has so many of wgmma's steps, each with registers of its own. 3 by 3 leaves none over. */
constexpr uint32_t STEPS_AT_ONCE = 3, PIECES_AT_ONCE = 2 * STEPS_AT_ONCE, MOST_ROUNDS = 32;

/* The filters follow, and then the slots. */
template <uint32_t COLUMNS> struct alignas(RING_ALIGNMENT) DirectShared : StripRing {
    typename ConvTile<STRIP_PIXELS, COLUMNS>::Staging staging;
    struct alignas(16) {
        Piece of_step[STEPS_AT_ONCE];
    } rounds[MOST_ROUNDS][2]; /* for each half of a warp */
};

/* How an op shares out a block's memory. A slot's size is in vec8s. */
struct DirectRoom {
    Strips strips;
    uint32_t rounds, filter_lines, slot_size, slots;
    size_t shared_bytes;

    DirectRoom(const queue &queue, const op &op, gemm_form form, uint32_t columns)
        : strips(form == FORM_FORWARD ? Strips(queue, op.inputs, op.input, op.window)
                                      : Strips(queue, op.gradient, op.unpooled, op.window)),
          rounds(ceil_div(strips.pieces, PIECES_AT_ONCE)),
          filter_lines(form == FORM_FORWARD
                           ? ceil_div(rounds * PIECES_AT_ONCE, LINE_VEC8S) * columns
                           : rounds * PIECES_AT_ONCE * VEC8),
          slot_size(strips.size(Tiling::fold_of(op, form) > 1 ? pooled_span(op) : STRIP_PIXELS))
    {
        size_t fixed = columns == 32 ? sizeof(DirectShared<32>) : sizeof(DirectShared<64>);
        fixed += filter_lines * sizeof(Line);
        slots = rounds > MOST_ROUNDS ? 0 : strip_slots(fixed, slot_size);
        shared_bytes = fixed + size_t(slots) * slot_size * sizeof(uint4);
    }

    /* The most pixels from a tile's first pool to the end of its last. */
    static uint32_t pooled_span(const op &op)
    {
        uint32_t moves = STRIP_PIXELS / 4 - 1, width = op.input.width;
        return 2 * moves + ceil_div(moves, op.output.width) * 2 * (width - op.output.width) +
               ceil_div(moves, layout_pixels(op.output)) * (op.input.height % 2) * width + width +
               2;
    }
};

struct DirectJob : Tiling, DirectRoom {
    const uint4 *filters;
};

template <uint32_t COLUMNS, bool TRANSPOSED, uint32_t FOLD>
struct DirectPipeline : ConvBlock<ConvTile<STRIP_PIXELS, COLUMNS>, TRANSPOSED, FOLD> {
    using Job = DirectJob;
    using Shared = DirectShared<COLUMNS>;
    static constexpr bool may_have_phases = false;
    static constexpr uint32_t bands = ConvTile<STRIP_PIXELS, COLUMNS>::bands;

    const Job &job;
    Shared &shared;
    Line *filters = reinterpret_cast<Line *>(&shared + 1);

    /* Where it pools, each multiplying group has one row of every pool. */
    static DEVICE uint32_t tile_row(uint32_t place, uint32_t corner)
    {
        return FOLD == 1 ? place : corner / 2 * STRIP_PIXELS / 2 + 2 * place + corner % 2;
    }

    /* The reverse of that, but among the pixels of the batch. */
    DEVICE uint32_t pixel_at(Share share, uint32_t row) const
    {
        if (FOLD == 1)
            return share.first_place + row;
        uint32_t place = share.first_place + row % (STRIP_PIXELS / 2) / 2;
        uint32_t x = 2 * job.along.peel(place) + row % 2;
        uint32_t y = 2 * job.down.peel(place) + row / (STRIP_PIXELS / 2);
        return (place * job.strips.height.value + y) * job.strips.width.value + x;
    }

    DEVICE StripRing::Cursor cursor() const
    {
        return {shared, reinterpret_cast<uint4 *>(filters + job.filter_lines), job.slots,
                job.slot_size};
    }

    DEVICE void prepare() const
    {
        if (threadIdx.x == 0)
            shared.reset(MULTIPLYING_THREADS / WARP);
        if (uint32_t i = threadIdx.x; i < job.rounds * PIECES_AT_ONCE)
            shared.rounds[i / PIECES_AT_ONCE][i % 2].of_step[i % PIECES_AT_ONCE / 2] =
                job.strips.piece(i);
    }

    DEVICE void load() const
    {
        StripRing::Cursor cursor = this->cursor();
        this->for_tiles([&](Share share) {
            uint32_t first = pixel_at(share, 0), last = pixel_at(share, STRIP_PIXELS - 1);
            cursor.fill([&](uint4 *strip) { job.strips.copy(strip, first, last + 1 - first); });
        });
        await_copies();
    }

    /* A line has some of a filter's pieces; or for the transpose, its columns at a mirrored tap. */
    DEVICE void start_filters() const
    {
        const Strips &strips = job.strips;
        uint32_t vec = threadIdx.x % LINE_VEC8S, taps = strips.side.value * strips.side.value;
        for (uint32_t line = (threadIdx.x - GROUP) / LINE_VEC8S; line < job.filter_lines;
             line += MULTIPLYING_THREADS / LINE_VEC8S) {
            uint32_t piece = TRANSPOSED ? line / VEC8 : line / COLUMNS * LINE_VEC8S + vec;
            uint32_t column = this->first_column + (TRANSPOSED ? vec * VEC8 : line % COLUMNS);
            uint32_t tap = piece, filter = strips.vecs.peel(tap) * VEC8 + line % VEC8;
            uint32_t from =
                TRANSPOSED ? (((filter + 1) * taps - 1 - tap) * job.result.pitch + column) / VEC8
                           : column * strips.pieces + piece;
            bool present = piece < strips.pieces && column < job.result.pitch;
            start_piece<false>(vec8_of(filters, line, vec), job.filters + (present ? from : 0),
                               present);
        }
    }

    DEVICE uint64_t filters_at(uint32_t step) const
    {
        uint32_t term = step * FRAGMENT;
        return TRANSPOSED ? mn_major_descriptor(filters, term)
                          : k_major_descriptor(filters + term / PANEL * COLUMNS, term % PANEL);
    }

    template <class Sums> DEVICE void add_tile(const uint4 *strip, Share share, Sums &sums) const
    {
        Corner corners[bands];
        uint32_t zeros = opaque(shared_address(&shared.zeros)), first = pixel_at(share, 0);
        UNROLLED
        for (uint32_t band = 0; band < bands; band++) {
            uint32_t pixel =
                pixel_at(share, this->warp_top() + band * GROUP_ROWS + threadIdx.x % 16);
            corners[band] = {opaque(shared_address(strip + (pixel - first) * job.strips.line)),
                             opaque(job.strips.taps_outside(pixel))};
        }
        uint4 lefts[STEPS_AT_ONCE][bands];
#pragma unroll 1
        for (uint32_t round = 0; round < job.rounds; round++) {
            auto pieces = shared.rounds[round][threadIdx.x % WARP / 16];
            UNROLLED
            for (uint32_t i = 0; i < STEPS_AT_ONCE; i++) {
                wgmma_wait<STEPS_AT_ONCE - 1>();
                UNROLLED
                for (uint32_t band = 0; band < bands; band++)
                    lefts[i][band] =
                        corners[band].template fragment<true>(pieces.of_step[i], zeros);
                wgmma_fence();
                UNROLLED
                for (uint32_t band = 0; band < bands; band++)
                    start_multiply_add<!TRANSPOSED>(sums[band], lefts[i][band],
                                                    filters_at(round * STEPS_AT_ONCE + i));
                wgmma_commit();
            }
        }
        wgmma_wait<0>();
    }

    DEVICE void multiply() const
    {
        StripRing::Cursor cursor = this->cursor();
        start_filters();
        this->load_biases();
        await_copies();
        fence_async_proxy();
        this->make_tiles([&](Share share, auto &sums) {
            cursor.consume([&](const uint4 *strip) { add_tile(strip, share, sums); });
        });
    }
};

template <bool TRANSPOSED, class Epilogue>
void convolve_directly(const queue &queue, const device_parameters &parameters, const op &op,
                       const Tiling &tiling, const Epilogue &epilogue)
{
    gemm_form form = TRANSPOSED ? FORM_INPUT_GRADIENT : FORM_FORWARD;
    tile_choice choice = op.tiles[form];
    DirectJob job = {tiling,
                     {queue, op, form, choice.columns},
                     static_cast<const uint4 *>(parameters.weights) + op.weight / VEC8};
    (choice.columns == 32
         ? launch_pipeline<DirectPipeline<32, TRANSPOSED, Epilogue::fold>, Epilogue>
         : launch_pipeline<DirectPipeline<64, TRANSPOSED, Epilogue::fold>,
                           Epilogue>)(queue, choice, job, epilogue, job.shared_bytes);
}

#endif
