/*
 * The spread of each pair at each element: a thread for each, which walks down the rows.
 *
 * Memory is the limit, so each value must leave it once only. Neighbouring warps take the same
 * columns for different pairs, and all but the first to ask for a value find it in cache.
 */
#include <algorithm>

#include "kernels/common/warp.cuh"
#include "kernels/hat/cuda/sums.h"

/* The warps of a block are whole sets of the pairs of three sources, or of four. */
constexpr uint32_t THREADS = 192;
/* With so many threads, each waiting for so many rows, the memory of an H100 never idles. */
constexpr uint32_t BUSY_THREADS = 1 << 18, ROWS_IN_FLIGHT = 4;
constexpr size_t HEAP_BYTES = 512 << 20;

/* Many rows are cut to a multiple of a warp, which keeps every load of a warp aligned. */
static size_t rows_in(size_t room, size_t row)
{
    size_t rows = std::max<size_t>(room / row, 1);
    return rows < 16 * WARP ? rows : rows / WARP * WARP;
}

size_t spread_folds(size_t pair_count, size_t elements)
{
    return rows_in(BUSY_THREADS, pair_count * elements);
}

size_t spread_heap_rows(size_t source_count, size_t elements)
{
    return rows_in(HEAP_BYTES, source_count * elements * sizeof(double));
}

static __global__ void __launch_bounds__(THREADS)
    add_rows(folded_spreads folded, const double *__restrict__ values, size_t source_stride,
             size_t rows)
{
    uint32_t elements = folded.elements, pair_count = folded.pair_count;
    uint32_t warp = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    uint32_t pair = warp % pair_count, column = warp / pair_count * WARP + threadIdx.x % WARP;
    size_t columns = folded.folds * elements, end = rows * elements;
    if (column >= columns)
        return;
    const double *first = values + folded.pairs[pair].first * source_stride;
    const double *second = values + folded.pairs[pair].second * source_stride;
    spread &own =
        folded.spreads[(column / elements * pair_count + pair) * elements + column % elements];

    spread running = spread_resumed(own);
    for (size_t top = column; top < end; top += ROWS_IN_FLIGHT * columns) {
        double firsts[ROWS_IN_FLIGHT], seconds[ROWS_IN_FLIGHT];
        UNROLLED
        for (uint32_t i = 0; i < ROWS_IN_FLIGHT; i++) {
            size_t at = top + i * columns;
            firsts[i] = at < end ? first[at] : NAN;
            seconds[i] = at < end ? second[at] : NAN;
        }
        UNROLLED
        for (uint32_t i = 0; i < ROWS_IN_FLIGHT; i++)
            running = spread_with(running, firsts[i] - seconds[i]);
    }
    own = spread_settled(running, own);
}

void spreads_add_rows(const folded_spreads *folded, const double *values, size_t source_stride,
                      size_t rows)
{
    uint32_t warps = ceil_div(folded->folds * folded->elements, WARP) * folded->pair_count;
    add_rows<<<ceil_div(warps, THREADS / WARP), THREADS>>>(*folded, values, source_stride, rows);
}

static __global__ void merge(spread *into, const spread *from, uint32_t count)
{
    uint32_t i = blockIdx.x * THREADS + threadIdx.x;
    if (i < count)
        into[i] = spread_merged(into[i], from[i]);
}

void spreads_unfold(const folded_spreads *folded)
{
    uint32_t size = folded->pair_count * folded->elements;
    for (uint32_t folds = folded->folds, kept; folds > 1; folds = kept) {
        kept = ceil_div(folds, 2);
        uint32_t count = (folds - kept) * size;
        merge<<<ceil_div(count, THREADS), THREADS>>>(folded->spreads, folded->spreads + kept * size,
                                                     count);
    }
}
