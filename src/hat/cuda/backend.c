/*
 * backend.h on an NVIDIA GPU. A kernel reads and writes every spread, so blocks of rows are heaped
 * up on the device until there are enough to be worth it. The host holds no more than on the CPU.
 */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "hat/backend.h"
#include "kernels/common/gpu.h"
#include "kernels/hat/cuda/sums.h"

/* The pointers are to the device's memory, but for `found`. */
struct hat_backend {
    struct hat_setup setup;

    struct folded_spreads folded;
    double *heap; /* sources by most_rows by elements */
    size_t rows, most_rows;
    struct spread *found;
    bool pinned;

    struct allan_batch batch;
    double *phase_values;
};

static int check(cudaError_t status, const char *doing)
{
    return status == cudaSuccess ? 0 : failure("GPU: %s: %s", doing, cudaGetErrorString(status));
}

static int allocate_there(void *pointer_address, size_t count, size_t size)
{
    cudaError_t status = cudaMalloc(pointer_address, count * size);
    if (status == cudaErrorMemoryAllocation)
        return failure("too little GPU memory for another %zu MiB; use --device cpu",
                       divide_up(count * size, 1 << 20));
    return check(status, "allocating memory");
}

static int send(const void *to, const void *from, size_t count, size_t size)
{
    return check(cudaMemcpy((void *)to, from, count * size, cudaMemcpyHostToDevice),
                 "sending data");
}

/* Waits for the kernels, and reports their failures too. */
static int fetch(void *to, const void *from, size_t count, size_t size)
{
    cudaError_t status = cudaGetLastError();
    return check(status ? status : cudaMemcpy(to, from, count * size, cudaMemcpyDeviceToHost),
                 "summing");
}

static int init_device(void)
{
    const char *obstacle = gpu_init();
    return obstacle ? failure("no usable GPU (%s); use --device cpu", obstacle) : 0;
}

static void destroy(struct hat_backend *backend)
{
    const struct allan_batch *batch = &backend->batch;
    const void *held[] = {
        backend->folded.pairs, backend->folded.spreads, backend->heap, backend->phase_values,
        batch->phases,         batch->strides,          batch->parts,  batch->sums};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        cudaFree((void *)held[i]);
    if (backend->pinned)
        cudaHostUnregister(backend->setup.room);
    free(backend->found);
    free(backend);
}

static int prepare_spreads(struct hat_backend *backend)
{
    const struct hat_setup *setup = &backend->setup;
    struct folded_spreads *folded = &backend->folded;
    size_t pairs = setup->pair_count, elements = setup->elements;
    *folded = (struct folded_spreads){
        .pair_count = pairs, .elements = elements, .folds = spread_folds(pairs, elements)};
    size_t spreads = folded->folds * pairs * elements, row = setup->source_count * elements;
    backend->most_rows = spread_heap_rows(setup->source_count, elements);
    if (!(backend->found = allocate(pairs * elements, sizeof(struct spread))) ||
        allocate_there(&folded->pairs, pairs, sizeof(struct pair)) < 0 ||
        allocate_there(&folded->spreads, spreads, sizeof(struct spread)) < 0 ||
        allocate_there(&backend->heap, backend->most_rows * row, sizeof(double)) < 0 ||
        send(folded->pairs, setup->pairs, pairs, sizeof(struct pair)) < 0)
        return -1;
    /* Pinned, a block goes over the bus in place. Otherwise the runtime copies it first. */
    if (setup->room)
        backend->pinned = !cudaHostRegister(setup->room, setup->room_size, cudaHostRegisterDefault);
    cudaGetLastError();
    return check(cudaMemset(folded->spreads, 0, spreads * sizeof(struct spread)), "starting");
}

static struct hat_backend *create(const struct hat_setup *setup)
{
    struct hat_backend *backend = allocate(1, sizeof *backend);
    if (!backend)
        return NULL;
    backend->setup = *setup;
    if (setup->elements == 0 || prepare_spreads(backend) == 0)
        return backend;
    destroy(backend);
    return NULL;
}

static void add_heap(struct hat_backend *backend)
{
    spreads_add_rows(&backend->folded, backend->heap, backend->most_rows * backend->setup.elements,
                     backend->rows);
    backend->rows = 0;
}

static int add_rows(struct hat_backend *backend, const struct row_block *block)
{
    size_t elements = backend->setup.elements;
    for (size_t done = 0, rows; done < block->rows; done += rows) {
        if (backend->rows == backend->most_rows)
            add_heap(backend);
        rows = smaller(block->rows - done, backend->most_rows - backend->rows);
        for (size_t source = 0; source < backend->setup.source_count; source++)
            if (send(backend->heap + (source * backend->most_rows + backend->rows) * elements,
                     block->values + source * block->source_stride + done * elements,
                     rows * elements, sizeof(double)) < 0)
                return -1;
        backend->rows += rows;
    }
    return 0;
}

static const struct spread *get_spreads(struct hat_backend *backend)
{
    const struct folded_spreads *folded = &backend->folded;
    add_heap(backend);
    spreads_unfold(folded);
    size_t count = folded->pair_count * folded->elements;
    return fetch(backend->found, folded->spreads, count, sizeof(struct spread)) < 0
               ? NULL
               : backend->found;
}

static int send_phases(struct hat_backend *backend, const struct phase *phases)
{
    size_t points = backend->batch.points;
    double *next = backend->phase_values;
    for (size_t i = 0; i < backend->batch.pair_count; i++) {
        struct phase there = {next, phases[i].breaks ? next + points : NULL};
        if (send(there.values, phases[i].values, points, sizeof(double)) < 0 ||
            (there.breaks && send(there.breaks, phases[i].breaks, points, sizeof(double)) < 0) ||
            send(backend->batch.phases + i, &there, 1, sizeof there) < 0)
            return -1;
        next += there.breaks ? 2 * points : points;
    }
    return 0;
}

static int load_phases(struct hat_backend *backend, const struct phase *phases, size_t points)
{
    struct allan_batch *batch = &backend->batch;
    size_t pairs = backend->setup.pair_count, arrays = 0, strides = MOST_STRIDES_AT_ONCE;
    for (size_t i = 0; i < pairs; i++)
        arrays += phases[i].breaks ? 2 : 1;
    *batch = (struct allan_batch){.pair_count = pairs, .points = points};
    if (allocate_there(&backend->phase_values, arrays * points, sizeof(double)) < 0 ||
        allocate_there(&batch->phases, pairs, sizeof *batch->phases) < 0 ||
        allocate_there(&batch->strides, strides, sizeof *batch->strides) < 0 ||
        allocate_there(&batch->parts, allan_part_count(pairs, strides), sizeof *batch->parts) < 0 ||
        allocate_there(&batch->sums, strides * pairs, sizeof *batch->sums) < 0)
        return -1;
    return send_phases(backend, phases);
}

static int sum_strides(struct hat_backend *backend, const size_t *strides, size_t count,
                       struct allan_sum *sums)
{
    struct allan_batch *batch = &backend->batch;
    batch->stride_count = count;
    if (send(batch->strides, strides, count, sizeof *strides) < 0)
        return -1;
    allan_sum_batch(batch);
    return fetch(sums, batch->sums, count * batch->pair_count, sizeof *sums);
}

const struct hat_backend_table hat_cuda_backend = {
    .init_device = init_device,
    .create = create,
    .add_rows = add_rows,
    .get_spreads = get_spreads,
    .load_phases = load_phases,
    .sum_strides = sum_strides,
    .destroy = destroy,
};
