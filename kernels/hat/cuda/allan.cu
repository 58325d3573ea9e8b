/*
 * Allan sums. A term is the second difference about a centre: x[c - m] - 2 x[c] + x[c + m].
 *
 * That is three operations for three loads, and a multiprocessor has four operations for each
 * load. So loads must be shared. A thread's strides lie a warp's width apart, and so do the centres
 * that it takes together: one centre on and one stride up, it needs the same x[c - m] again. With
 * the lanes on neighbouring strides, each load is also one run of memory, which L1 holds.
 *
 * A block takes one band of strides through every so many tiles of centres, and leaves a part of
 * each sum. A second kernel adds up the parts.
 */
#include "kernels/common/warp.cuh"
#include "kernels/hat/cuda/sums.h"

constexpr int OWN_STRIDES = 8, RUN_CENTRES = 32, WARPS = 8, THREADS = WARPS * WARP;
constexpr int BAND_STRIDES = OWN_STRIDES * WARP, TILE_CENTRES = RUN_CENTRES * WARP;
/* Several times what a GPU runs at once, so that those which finish early have more to take. */
constexpr uint32_t ENOUGH_BLOCKS = 2048;

/* For consecutive strides with no gap or end in reach. The compiler merges the repeated loads. */
static DEVICE void add_whole_run(double (&squares)[OWN_STRIDES], const double *centres,
                                 size_t stride)
{
    const double *before = centres - stride, *after = centres + stride;
    UNROLLED
    for (int at = 0; at < TILE_CENTRES; at += WARP) {
        UNROLLED
        for (int i = 0; i < OWN_STRIDES; i++) {
            int further = i * WARP;
            double term = bend(__ldg(before + at - further), __ldg(centres + at),
                               __ldg(after + at + further));
            squares[i] += term * term;
        }
    }
}

/* The same terms for any one stride, with care. */
static DEVICE void add_ragged_run(double &squares, uint32_t &count, phase phase, size_t points,
                                  size_t first_centre, size_t stride)
{
#pragma unroll 4
    for (size_t centre = first_centre; centre < first_centre + TILE_CENTRES; centre += WARP) {
        double term = centre >= stride && centre + stride < points
                          ? allan_term(phase, centre - stride, stride)
                          : NAN;
        count += !isnan(term);
        squares += isnan(term) ? 0 : term * term;
    }
}

/* The grid is slices by bands by pairs. */
static __global__ void __launch_bounds__(THREADS, 2) sum_parts(allan_batch batch)
{
    uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    phase phase = batch.phases[blockIdx.z];
    const size_t *strides = batch.strides + blockIdx.y * BAND_STRIDES;
    uint32_t stride_count =
        min(batch.stride_count - blockIdx.y * BAND_STRIDES, size_t(BAND_STRIDES));
    size_t least = strides[0], most = strides[stride_count - 1];
    bool regular = !phase.breaks && stride_count == BAND_STRIDES && most - least < BAND_STRIDES;

    double squares[OWN_STRIDES] = {};
    uint32_t counts[OWN_STRIDES] = {}, whole_runs = 0;
    for (size_t tile = least + blockIdx.x * TILE_CENTRES; tile + least < batch.points;
         tile += gridDim.x * TILE_CENTRES) {
        bool whole = regular && tile >= most && tile + TILE_CENTRES + most <= batch.points;
#pragma unroll 1
        for (size_t centre = tile + warp; centre < tile + WARP; centre += WARPS) {
            if (whole) {
                add_whole_run(squares, phase.values + centre, least + lane);
                whole_runs++;
                continue;
            }
            UNROLLED
            for (int i = 0; i < OWN_STRIDES; i++)
                if (i * WARP + lane < stride_count)
                    add_ragged_run(squares[i], counts[i], phase, batch.points, centre,
                                   strides[i * WARP + lane]);
        }
    }

    __shared__ allan_sum of_warps[WARPS][BAND_STRIDES];
    UNROLLED
    for (int i = 0; i < OWN_STRIDES; i++)
        of_warps[warp][i * WARP + lane] = {double(counts[i] + whole_runs * RUN_CENTRES),
                                           squares[i]};
    __syncthreads();
    allan_sum *parts = batch.parts + (blockIdx.x * gridDim.z + blockIdx.z) * batch.stride_count +
                       blockIdx.y * BAND_STRIDES;
    for (uint32_t place = threadIdx.x; place < stride_count; place += THREADS) {
        allan_sum part = {};
        for (const allan_sum *of_warp : of_warps)
            part = allan_sum_of(part, of_warp[place]);
        parts[place] = part;
    }
}

/* The parts are slices by pairs by strides. */
static __global__ void add_parts(allan_batch batch, uint32_t slices)
{
    uint32_t place = blockIdx.x * blockDim.x + threadIdx.x, pair = blockIdx.y;
    if (place >= batch.stride_count)
        return;
    allan_sum sum = {};
#pragma unroll 8
    for (uint32_t slice = 0; slice < slices; slice++)
        sum = allan_sum_of(
            sum, batch.parts[(slice * batch.pair_count + pair) * batch.stride_count + place]);
    batch.sums[place * batch.pair_count + pair] = sum;
}

size_t allan_part_count(size_t pair_count, size_t stride_count)
{
    return ENOUGH_BLOCKS * BAND_STRIDES + pair_count * stride_count;
}

void allan_sum_batch(const allan_batch *batch)
{
    uint32_t bands = ceil_div(batch->stride_count, BAND_STRIDES), pairs = batch->pair_count;
    uint32_t slices =
        min(ceil_div(ENOUGH_BLOCKS, bands * pairs), ceil_div(batch->points, TILE_CENTRES));
    sum_parts<<<dim3(slices, bands, pairs), THREADS>>>(*batch);
    add_parts<<<dim3(ceil_div(batch->stride_count, WARP), pairs), WARP>>>(*batch, slices);
}
