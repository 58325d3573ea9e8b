/*
 * A convolution's weight gradient on Hopper. It is small and very deep, so each block sums one tile
 * over its own split of the pixels, and add_splits() goes on to the update.
 */
#include "kernels/network/cuda/convolutions.cuh"
#include "kernels/network/cuda/gemm.cuh"

constexpr uint32_t COLUMNS = WEIGHT_PANELS * PANEL;

struct WeightGradient {
    Sweep inputs;
    Panels gradient;
    Divisor side, panels_a_tap, column_tiles;
    uint32_t pitch, panels;
    bool sums_rows;
    Problem problem;
};

/* Each warpgroup has a panel of the filters. One warp more has the thread that asks TMA. */
template <uint32_t GROUPS> struct WeightTile {
    struct Slot {
        Line gradient[GROUPS * PANEL], inputs[COLUMNS];
    };
    using Slots = Ring<Slot, 6 - GROUPS>;
    struct Shared : Slots {
        alignas(128) uint32_t ones[2 * WARP];
    };
    static constexpr uint32_t threads = GROUPS * GROUP + WARP;

    const WeightGradient &job;
    Shared &shared;
    uint32_t top, first_panel;
    uint32_t first_pixel = blockIdx.y * job.problem.split_depth;
    uint32_t slices =
        ceil_div(min(job.problem.depth - first_pixel, job.problem.split_depth), PANEL);
    uint32_t panels = min(job.panels - first_panel, WEIGHT_PANELS);

    DEVICE void load() const
    {
        uint32_t channels[WEIGHT_PANELS], ys[WEIGHT_PANELS], xs[WEIGHT_PANELS];
        UNROLLED
        for (uint32_t i = 0; i < WEIGHT_PANELS; i++) {
            ys[i] = first_panel + i;
            channels[i] = job.panels_a_tap.peel(ys[i]) * PANEL;
            xs[i] = job.side.peel(ys[i]);
        }
        typename Slots::Cursor cursor = {shared};
        for (uint32_t slice = 0; slice < slices; slice++) {
            uint32_t pixel = first_pixel + slice * PANEL;
            Sweep::Origin origin = job.inputs.origin(pixel);
            cursor.fill((GROUPS + panels) * PANEL * sizeof(Line), [&](Slot &slot, Mbarrier &full) {
                UNROLLED
                for (uint32_t i = 0; i < GROUPS; i++)
                    job.gradient.request(slot.gradient + i * PANEL, pixel, 0, top + i * PANEL,
                                         full);
                UNROLLED
                for (uint32_t i = 0; i < WEIGHT_PANELS; i++)
                    if (i < panels)
                        job.inputs.request(slot.inputs + i * PANEL, origin, channels[i], ys[i],
                                           xs[i], full);
            });
        }
    }

    /* Neighbouring lanes trade pairs, so that each has half of a vec8 and sectors are whole. */
    static DEVICE float4 half_vec8(float2 of_even, float2 of_odd)
    {
        bool odd = threadIdx.x % 2;
        float2 given = odd ? of_even : of_odd;
        float2 got = {__shfl_xor_sync(ALL_LANES, given.x, 1),
                      __shfl_xor_sync(ALL_LANES, given.y, 1)};
        return odd ? float4{got.x, got.y, of_odd.x, of_odd.y}
                   : float4{of_even.x, of_even.y, got.x, got.y};
    }

    DEVICE void store(float4 (&sums)[COLUMNS / VEC8], float4 of_rows, uint32_t group) const
    {
        const Problem &problem = job.problem;
        uint32_t pitch = partial_pitch<UpdateWeights<bf16>>(problem.columns);
        uint32_t lane = threadIdx.x % WARP;
        uint32_t row = top + group * PANEL + threadIdx.x % GROUP / WARP * FRAGMENT + lane / 4;
        SplitPlanes partials = {problem.partials, problem.splits * problem.rows * pitch};
        auto put = [&](uint32_t below, uint32_t column, bool present, float4 half) {
            if (present && row + below < problem.rows)
                *partials.half((blockIdx.y * problem.rows + row + below) * pitch + column,
                               lane / 2 % 2) = half;
        };
        UNROLLED
        for (uint32_t j = 0; j < COLUMNS / VEC8; j += 2) {
            uint32_t panel = j * VEC8 / PANEL, tap = first_panel + panel;
            uint32_t channel = job.panels_a_tap.peel(tap) * PANEL + (j + lane % 2) * VEC8 % PANEL;
            bool present = panel < panels && channel < job.pitch;
            float4 a = settled(sums[j]), b = settled(sums[j + 1]);
            put(0, tap * job.pitch + channel, present, half_vec8({a.x, a.y}, {b.x, b.y}));
            put(8, tap * job.pitch + channel, present, half_vec8({a.z, a.w}, {b.z, b.w}));
        }
        put(0, problem.columns, first_panel == 0 && lane % 2 == 0, {of_rows.x, 0, 0, 0});
        put(8, problem.columns, first_panel == 0 && lane % 2 == 0, {of_rows.z, 0, 0, 0});
    }

    template <bool SUM_ROWS> DEVICE void multiply(uint32_t group) const
    {
        float4 sums[COLUMNS / VEC8] = {}, of_rows[1] = {};
        typename Slots::Cursor{shared}.consume(slices, [&](const Slot &slot) {
            UNROLLED
            for (uint32_t term = 0; term < PANEL; term += FRAGMENT) {
                uint64_t left = mn_major_descriptor(slot.gradient + group * PANEL, term);
                start_multiply_add<false, false>(sums, left,
                                                 mn_major_descriptor(slot.inputs, term));
                if (SUM_ROWS)
                    start_multiply_add<false, true>(of_rows, left,
                                                    descriptor(shared.ones, 128, 128, 0));
            }
        });
        store(sums, settled(of_rows[0]), group);
    }
};

template <uint32_t GROUPS>
static __global__
__launch_bounds__(WeightTile<GROUPS>::threads,
                  1) void sum_weight_gradient(const __grid_constant__ WeightGradient job)
{
    if constexpr (HAS_WGMMA) {
        extern __shared__ __align__(RING_ALIGNMENT) char memory[];
        auto &shared = *reinterpret_cast<typename WeightTile<GROUPS>::Shared *>(memory);
        uint32_t band = blockIdx.x, first_panel = job.column_tiles.peel(band) * WEIGHT_PANELS;
        uint32_t group = uniform(threadIdx.x / GROUP);
        const WeightTile<GROUPS> tile = {job, shared, band * GROUPS * PANEL, first_panel};
        if (threadIdx.x == 0) {
            shared.reset(GROUPS * GROUP / WARP);
            prefetch_map(job.inputs.map);
            prefetch_map(job.gradient.map);
        }
        if (threadIdx.x < 2 * WARP)
            shared.ones[threadIdx.x] = TWO_ONES;
        fence_async_proxy();
        __syncthreads();
        enter(job.problem.when);
        if (group < GROUPS && job.sums_rows && first_panel == 0)
            tile.template multiply<true>(group);
        else if (group < GROUPS)
            tile.template multiply<false>(group);
        else if (threadIdx.x % WARP == 0)
            tile.load();
        leave(job.problem.when);
    }
}

static void sum_swept(const queue &queue, const op &op, Problem &problem)
{
    uint32_t rows = op.tiles[FORM_WEIGHT_GRADIENT].rows;
    Sweep inputs(queue, op.inputs, op.input, op.unpooled, -int32_t(op.window.pad), op.window.stride,
                 PANEL);
    problem.split_depth = ceil_div(ceil_div(problem.depth, PANEL), problem.splits) * PANEL;
    problem.splits = ceil_div(problem.depth, problem.split_depth);
    uint32_t panels_a_tap = ceil_div(op.input.pitch, PANEL);
    uint32_t panels = window_taps(op.window) * panels_a_tap;
    WeightGradient job = {inputs,
                          {op.gradient, problem.depth, 1, op.output.pitch},
                          op.window.width,
                          panels_a_tap,
                          ceil_div(panels, WEIGHT_PANELS),
                          op.input.pitch,
                          panels,
                          !op.bias_cancels,
                          problem};
    dim3 blocks(ceil_div(problem.rows, rows) * job.column_tiles.value, problem.splits);
    if (rows == PANEL)
        launch(queue, problem.when, sum_weight_gradient<1>, blocks, WeightTile<1>::threads,
               sizeof(WeightTile<1>::Shared), job);
    else
        launch(queue, problem.when, sum_weight_gradient<2>, blocks, WeightTile<2>::threads,
               sizeof(WeightTile<2>::Shared), job);
}

void pipelined_update_weights(const queue &queue, order order, const device_parameters &parameters,
                              const op &op)
{
    tile_choice choice = op.tiles[FORM_WEIGHT_GRADIENT];
    Problem problem = {op.output.pitch,
                       depth_of(op),
                       queue.rows * layout_pixels(op.unpooled),
                       choice.splits,
                       0,
                       0,
                       op.weight_partials,
                       queue.step,
                       order};
    if (choice.method == METHOD_DIRECT)
        sum_directly(queue, op, problem);
    else
        sum_swept(queue, op, problem);
    finish_splits(
        queue,
        UpdateWeights<bf16>{parameters, op.weight, op.bias, problem.columns, op.bias_cancels},
        problem);
}
