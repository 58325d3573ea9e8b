/*
 * nn-hat's map kernel against the memory of the GPU, on one full heap of rows.
 *
 * The bandwidth is that of a copy within the device, counting bytes read and written. The kernel is
 * credited with each value once, and with reading and writing each spread; `values_share` leaves
 * out the spreads. The transfer is that of the same rows, from pinned memory.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/random.h"
#include "kernels/common/gpu.h"
#include "kernels/hat/cuda/sums.h"

enum { REPEATS = 20 };

struct job {
    struct folded_spreads folded;
    size_t rows, bytes;
    double *on_host, *heap, *copy;
};

static void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "hat-map: %s\n", cudaGetErrorString(status));
    exit(1);
}

static void transfer(const struct job *job)
{
    check(cudaMemcpy(job->heap, job->on_host, job->bytes, cudaMemcpyHostToDevice));
}

static void copy(const struct job *job)
{
    check(cudaMemcpyAsync(job->copy, job->heap, job->bytes, cudaMemcpyDeviceToDevice, NULL));
}

static void add(const struct job *job)
{
    spreads_add_rows(&job->folded, job->heap, job->rows * job->folded.elements, job->rows);
    check(cudaGetLastError());
}

/* The mean of so many in a row, after one that is not timed. */
static double seconds_of(void (*work)(const struct job *job), const struct job *job, int repeats)
{
    work(job);
    check(cudaDeviceSynchronize());
    double start = seconds_now();
    for (int i = 0; i < repeats; i++)
        work(job);
    check(cudaDeviceSynchronize());
    return (seconds_now() - start) / repeats;
}

static void measure(uint32_t sources, size_t elements)
{
    struct pair pairs[64];
    size_t pair_count = 0, rows = spread_heap_rows(sources, elements);
    for (uint32_t first = 0; first < sources; first++)
        for (uint32_t second = first + 1; second < sources; second++)
            pairs[pair_count++] = (struct pair){first, second};
    size_t count = sources * rows * elements, folds = spread_folds(pair_count, elements);
    size_t spread_bytes = folds * pair_count * elements * sizeof(struct spread);
    struct job job = {
        {NULL, pair_count, elements, folds, NULL}, rows, .bytes = count * sizeof(double)};
    check(cudaMallocHost((void **)&job.on_host, job.bytes));
    for (size_t i = 0; i < count; i++)
        job.on_host[i] = random_uniform(1, i);
    check(cudaMalloc((void **)&job.heap, job.bytes));
    check(cudaMalloc((void **)&job.copy, job.bytes));
    check(cudaMalloc((void **)&job.folded.spreads, spread_bytes));
    check(cudaMalloc((void **)&job.folded.pairs, sizeof pairs));
    check(cudaMemset(job.folded.spreads, 0, spread_bytes));
    check(cudaMemcpy((void *)job.folded.pairs, pairs, sizeof pairs, cudaMemcpyHostToDevice));

    double sending = seconds_of(transfer, &job, 1), bytes = (double)job.bytes;
    double bandwidth = 2 * bytes / seconds_of(copy, &job, REPEATS);
    double kernel = seconds_of(add, &job, REPEATS);
    double rate = (bytes + 2 * (double)spread_bytes) / kernel;
    printf("%u\t%zu\t%zu\t%.0f\t%.0f\t%.2f\t%.2f\t%.3f\t%.1f\n", sources, elements, rows,
           bandwidth / 1e9, rate / 1e9, rate / bandwidth, bytes / kernel / bandwidth, kernel * 1e3,
           sending * 1e3);
    cudaFree(job.heap);
    cudaFree(job.copy);
    cudaFree(job.folded.spreads);
    cudaFree((void *)job.folded.pairs);
    cudaFreeHost(job.on_host);
}

int main(void)
{
    const char *obstacle = gpu_init();
    if (obstacle) {
        fprintf(stderr, "hat-map: no usable GPU (%s)\n", obstacle);
        return 1;
    }
    puts("sources\telements\trows\tcopy_GB/s\tkernel_GB/s\tshare\tvalues_share\tkernel_ms\t"
         "transfer_ms");
    /* Ten outputs of a network, and the globe by degrees and by quarters of one. */
    measure(3, 10);
    measure(3, (size_t)180 * 360);
    measure(3, (size_t)721 * 1440);
    measure(4, (size_t)180 * 360);
    measure(8, (size_t)180 * 360);
    return 0;
}
