/* The two ends of a graph of steps, which trade with the host's memory. */
#include "kernels/network/cuda/hopper.cuh"

enum { THIS_GRAPH, NEXT_GRAPH };

static __global__ void copy_steps(step *steps, const step *all, uint32_t count, uint32_t *cursor)
{
    uint32_t first = cursor[NEXT_GRAPH];
    __syncthreads();
    /* Word by word, so that the reads across the bus are few and wide. */
    for (uint32_t i = threadIdx.x; i < count * sizeof(step) / sizeof(uint32_t); i += blockDim.x)
        reinterpret_cast<uint32_t *>(steps)[i] = reinterpret_cast<const uint32_t *>(all + first)[i];
    if (threadIdx.x == 0) {
        cursor[THIS_GRAPH] = first;
        cursor[NEXT_GRAPH] = first + count;
    }
}

static __global__ void add_scores(const score *row_scores, score *all, uint32_t rows,
                                  const uint32_t *cursor)
{
    enter();
    double loss = 0, correct = 0;
#pragma unroll 8
    for (uint32_t row = threadIdx.x; row < rows; row += WARP) {
        score score = row_scores[blockIdx.x * rows + row];
        loss += score.loss;
        correct += score.correct;
    }
    score total = {float(sum_of_lanes(loss)), float(sum_of_lanes(correct))};
    if (threadIdx.x == 0)
        all[cursor[THIS_GRAPH] + blockIdx.x] = total;
}

void fetch_steps(const queue *queue, step *steps, const step *all, uint32_t count, uint32_t *cursor)
{
    launch(*queue, ORDER_STRICT, copy_steps, 1, 1024, 0, steps, all, count, cursor);
}

void deliver_scores(const queue *queue, const score *row_scores, score *all, uint32_t count,
                    const uint32_t *cursor)
{
    launch(*queue, ORDER_AFTER, add_scores, count, WARP, 0, row_scores, all, queue->rows, cursor);
}

bool runs_hopper_code(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, add_scores) == cudaSuccess &&
           attributes.ptxVersion >= 90;
}

/* Whichever code was loaded brings its own value. */
static __device__ bool loaded_code_has_wgmma = HAS_WGMMA;

bool runs_wgmma(void)
{
    bool has = false;
    return cudaMemcpyFromSymbol(&has, loaded_code_has_wgmma, sizeof has) == cudaSuccess && has;
}
