/*
 * The weight gradient of a direct convolution, transposed: its rows are a patch's values, and its
 * terms the pixels. Each block sums some of those rows over its own strips, and add_splits() goes
 * on to the update. A piece of ones after the patch's last makes the bias's gradient.
 */
#include "kernels/network/cuda/convolutions.cuh"
#include "kernels/network/cuda/gemm.cuh"
#include "kernels/network/cuda/strips.cuh"

constexpr uint32_t GROUPS = 3, THREADS = (GROUPS + 1) * GROUP, MOST_BANDS = 3;
constexpr uint32_t BAND_PIECES = GROUP_ROWS / VEC8;

/* The slots follow. */
struct alignas(RING_ALIGNMENT) GradientShared : StripRing {
    uint4 ones;
};

/* The strip follows. */
struct SlotHead {
    Line gradient[STRIP_PIXELS];
    TapBits outside[STRIP_PIXELS];
};

struct DirectGradient {
    Strips strips;
    const uint4 *gradient;
    uint32_t filters, pieces, slot_size, slots;
    uint32_t all_bands, bands, blocks_down; /* the second are those of a group */

    DirectGradient(const queue &queue, const op &op)
        : strips(queue, op.inputs, op.input, op.window),
          gradient(static_cast<const uint4 *>(op.gradient)), filters(op.output.pitch),
          pieces(strips.pieces + !op.bias_cancels),
          slot_size(ceil_div(sizeof(SlotHead) + strips.size(STRIP_PIXELS) * sizeof(uint4),
                             RING_ALIGNMENT) *
                    RING_ALIGNMENT / sizeof(uint4)),
          slots(strip_slots(sizeof(GradientShared), slot_size)),
          all_bands(ceil_div(pieces, BAND_PIECES)),
          blocks_down(ceil_div(all_bands, GROUPS * MOST_BANDS))
    {
        bands = ceil_div(all_bands, GROUPS * blocks_down);
    }
};

template <uint32_t COLUMNS, uint32_t BANDS> struct DirectTile {
    static constexpr uint32_t steps_at_once = 2;

    const DirectGradient &job;
    const Problem &problem;
    GradientShared &shared;
    StripRing::Cursor cursor = {shared, reinterpret_cast<uint4 *>(&shared + 1), job.slots,
                                job.slot_size};
    uint32_t first_filter = blockIdx.z * COLUMNS;

    template <class Work> DEVICE void for_strips(Work work) const
    {
#pragma unroll 1
        for (uint32_t first = blockIdx.y * STRIP_PIXELS; first < job.strips.pixels;
             first += gridDim.y * STRIP_PIXELS)
            work(first);
    }

    DEVICE void copy_gradient(Line *lines, uint32_t first) const
    {
        constexpr uint32_t along = COLUMNS / VEC8;
        uint32_t vec = threadIdx.x % along, filter = first_filter + vec * VEC8;
#pragma unroll 4
        for (uint32_t line = threadIdx.x % GROUP / along; line < STRIP_PIXELS;
             line += GROUP / along) {
            bool present = first + line < job.strips.pixels && filter < job.filters;
            uint32_t from = present ? ((first + line) * job.filters + filter) / VEC8 : 0;
            start_piece<false>(vec8_of(lines, line, vec), job.gradient + from, present);
        }
    }

    DEVICE void load()
    {
        for_strips([&](uint32_t first) {
            cursor.fill([&](uint4 *slot) {
                auto *head = reinterpret_cast<SlotHead *>(slot);
                copy_gradient(head->gradient, first);
                job.strips.copy(reinterpret_cast<uint4 *>(head + 1), first, STRIP_PIXELS);
                for (uint32_t i = threadIdx.x % GROUP; i < STRIP_PIXELS; i += GROUP)
                    head->outside[i] = job.strips.taps_outside(first + i);
            });
        });
        await_copies();
    }

    using Sums = float4[BANDS][COLUMNS / VEC8];

    DEVICE void add_strip(const SlotHead *head, uint32_t first_piece, Sums &sums) const
    {
        uint2 within = fragment_corner<false>();
        uint32_t instead[BANDS], line_bytes = opaque(job.strips.line * PIECE_BYTES);
        Piece pieces[BANDS];
        UNROLLED
        for (uint32_t band = 0; band < BANDS; band++) {
            uint32_t number = first_piece + band * BAND_PIECES + within.x / VEC8;
            pieces[band] = job.strips.piece(number);
            instead[band] =
                opaque(shared_address(number == job.strips.pieces ? &shared.ones : &shared.zeros));
        }
        fence_async_proxy();
        uint4 lefts[steps_at_once][BANDS];
#pragma unroll 1
        for (uint32_t first = 0; first < STRIP_PIXELS; first += steps_at_once * FRAGMENT) {
            UNROLLED
            for (uint32_t i = 0, term = first; i < steps_at_once; i++, term += FRAGMENT) {
                uint32_t pixel = term + within.y;
                Corner corner = {shared_address(head + 1) + pixel * line_bytes,
                                 head->outside[pixel]};
                wgmma_wait<steps_at_once - 1>();
                UNROLLED
                for (uint32_t band = 0; band < BANDS; band++)
                    lefts[i][band] = corner.fragment<false>(pieces[band], instead[band]);
                wgmma_fence();
                UNROLLED
                for (uint32_t band = 0; band < BANDS; band++)
                    start_multiply_add<false>(sums[band], lefts[i][band],
                                              mn_major_descriptor(head->gradient, term));
                wgmma_commit();
            }
        }
        wgmma_wait<0>();
    }

    DEVICE void store(Sums &sums, uint32_t first_piece) const
    {
        uint32_t pitch = partial_pitch<UpdateWeights<bf16>>(problem.columns);
        uint32_t lane = threadIdx.x % WARP;
        SplitPlanes partials = {problem.partials, problem.splits * problem.rows * pitch};
        auto put = [&](uint32_t filter, uint32_t piece, float sum) {
            uint32_t row = blockIdx.y * problem.rows + filter;
            if (filter < job.filters && piece < job.pieces)
                (&partials.half(row * pitch + piece * VEC8, lane / 16)->x)[lane / 4 % 4] = sum;
        };
        UNROLLED
        for (uint32_t band = 0, piece = first_piece; band < BANDS; band++, piece += BAND_PIECES) {
            UNROLLED
            for (uint32_t j = 0; j < COLUMNS / VEC8; j++) {
                uint32_t filter = first_filter + j * VEC8 + lane % 4 * 2;
                float4 four = settled(sums[band][j]);
                put(filter, piece, four.x);
                put(filter, piece + 1, four.z);
                put(filter + 1, piece, four.y);
                put(filter + 1, piece + 1, four.w);
            }
        }
    }

    DEVICE void multiply(uint32_t group)
    {
        uint32_t first_band = (blockIdx.x * GROUPS + group) * BANDS;
        uint32_t first_piece = first_band * BAND_PIECES + threadIdx.x % GROUP / WARP * 2;
        Sums sums = {};
        for_strips([&](uint32_t) {
            cursor.consume([&](const uint4 *slot) {
                if (first_band < job.all_bands)
                    add_strip(reinterpret_cast<const SlotHead *>(slot), first_piece, sums);
            });
        });
        store(sums, first_piece);
    }
};

template <uint32_t COLUMNS, uint32_t BANDS>
static __global__ __launch_bounds__(THREADS,
                                    1) void sum_strips(const __grid_constant__ DirectGradient job,
                                                       const __grid_constant__ Problem problem)
{
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(RING_ALIGNMENT) char memory[];
        auto &shared = *reinterpret_cast<GradientShared *>(memory);
        DirectTile<COLUMNS, BANDS> tile = {job, problem, shared};
        if (threadIdx.x == 0) {
            shared.reset(GROUPS * GROUP / WARP);
            shared.ones = {TWO_ONES, TWO_ONES, TWO_ONES, TWO_ONES};
        }
        __syncthreads();
        enter(problem.when);
        if (uint32_t group = uniform(threadIdx.x / GROUP); group < GROUPS) {
            grow_registers<152>();
            tile.multiply(group);
        } else {
            shrink_registers<40>();
            tile.load();
        }
        leave(problem.when);
    }
}

tile_choice direct_weight_tiles(const queue &queue, const op &op)
{
    uint32_t columns = op.output.pitch > 32 ? 64 : 32;
    DirectGradient job(queue, op);
    uint32_t blocks = job.blocks_down * ceil_div(job.filters, columns);
    uint32_t splits =
        std::clamp(queue.multiprocessors / blocks, 1u, ceil_div(job.strips.pixels, STRIP_PIXELS));
    return {job.slots > 1 ? METHOD_DIRECT : METHOD_TILED, {}, splits, 0, columns, 0};
}

void sum_directly(const queue &queue, const op &op, const Problem &problem)
{
    using Kernel = void (*)(DirectGradient, Problem);
    static const Kernel kernels[2][MOST_BANDS] = {
        {sum_strips<32, 1>, sum_strips<32, 2>, sum_strips<32, 3>},
        {sum_strips<64, 1>, sum_strips<64, 2>, sum_strips<64, 3>},
    };
    uint32_t columns = op.tiles[FORM_WEIGHT_GRADIENT].columns;
    DirectGradient job(queue, op);
    launch(queue, problem.when, kernels[columns == 64][job.bands - 1],
           dim3(job.blocks_down, problem.splits, ceil_div(job.filters, columns)), THREADS,
           sizeof(GradientShared) + job.slots * job.slot_size * sizeof(uint4), job, problem);
}
