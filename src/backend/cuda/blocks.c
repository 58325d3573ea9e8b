/* Blocks of rows, from wherever they lie on the host to a slot on the device. */
#include "backend/cuda/network.h"

enum { STAGING_BYTES = 1 << 20, ALIGNMENT = 256 };
static const char *const LOADING = "loading data";

static int start(struct loader *loader)
{
    if (loader->stream)
        return 0;
    cudaError_t status = cudaStreamCreateWithFlags(&loader->stream, cudaStreamNonBlocking);
    for (size_t i = 0; !status && i < 2; i++)
        if (!(status = cudaEventCreateWithFlags(&loader->emptied[i], cudaEventDisableTiming)))
            status = cudaMallocHost((void **)&loader->staging[i], STAGING_BYTES);
    return cuda_check(status, LOADING);
}

/* Sends one buffer on its way, and waits until the other is free to be filled. */
static int flush(struct loader *loader)
{
    cudaError_t status = cudaMemcpyAsync(loader->destination, loader->staging[loader->turn],
                                         loader->held, cudaMemcpyHostToDevice, loader->stream);
    if (!status)
        status = cudaEventRecord(loader->emptied[loader->turn], loader->stream);
    loader->destination += loader->held;
    loader->held = 0;
    loader->turn ^= 1;
    return cuda_check(status ? status : cudaEventSynchronize(loader->emptied[loader->turn]),
                      LOADING);
}

static int send(struct loader *loader, const void *values, enum dtype type, size_t count,
                enum dtype as)
{
    while (count > 0) {
        size_t part = smaller(count, (STAGING_BYTES - loader->held) / dtype_size(as));
        values_convert(loader->staging[loader->turn] + loader->held, as, values, type, part);
        loader->held += part * dtype_size(as);
        values = (const char *)values + part * dtype_size(type);
        count -= part;
        if (count > 0 && flush(loader) < 0)
            return -1;
    }
    return 0;
}

static int send_bytes(struct loader *loader, void *destination, const void *bytes, size_t size)
{
    loader->destination = destination;
    return size && (send(loader, bytes, DTYPE_U8, size, DTYPE_U8) < 0 || flush(loader) < 0) ? -1
                                                                                            : 0;
}

/* Blocks of one data set differ a little in size; with some room to spare, one allocation does. */
static int make_room(struct slot *slot, size_t size)
{
    if (size <= slot->size)
        return 0;
    if (slot->memory)
        cudaFree(slot->memory);
    *slot = (struct slot){0};
    if (device_allocate(&slot->memory, size + size / 32, "a block of the data", "--memory") < 0)
        return -1;
    slot->size = size + size / 32;
    return 0;
}

int block_load(struct backend *backend, size_t slot, const struct block *block)
{
    struct loader *loader = &backend->loaders[slot / 2];
    const struct span *last = &block->spans[block->span_count - 1];
    enum dtype type = last->type;
    for (const struct span *span = block->spans; span < last; span++)
        type = dtype_common(type, span->type);
    size_t width = shape_size(&setup_input(&backend->setup)->shape);
    size_t example_bytes = block->count * sizeof *block->examples;
    size_t target_bytes =
        block->targets ? block->count * backend->plan.objective.outputs * sizeof(float) : 0;
    size_t examples_at =
        round_up((last->first + last->count) * width * dtype_size(type), ALIGNMENT);
    size_t targets_at = examples_at + round_up(example_bytes, ALIGNMENT);
    size_t items_at = targets_at + round_up(target_bytes, ALIGNMENT);
    size_t item_bytes = block->item_count * sizeof *block->items;
    if (start(loader) < 0 || make_room(&backend->slots[slot], items_at + item_bytes) < 0)
        return -1;
    backend->slots[slot].items = block->items;
    backend->slots[slot].item_count = block->item_count;

    char *memory = loader->destination = backend->slots[slot].memory;
    for (const struct span *span = block->spans; span <= last; span++)
        if (send(loader, span->values, span->type, span->count * width, type) < 0)
            return -1;
    struct device_block description = {memory,
                                       (struct example *)(memory + examples_at),
                                       block->targets ? (float *)(memory + targets_at) : NULL,
                                       type,
                                       block->count,
                                       (struct item *)(memory + items_at),
                                       block->item_count};
    if (flush(loader) < 0 ||
        send_bytes(loader, memory + examples_at, block->examples, example_bytes) < 0 ||
        send_bytes(loader, memory + targets_at, block->targets, target_bytes) < 0 ||
        send_bytes(loader, memory + items_at, block->items, item_bytes) < 0 ||
        send_bytes(loader, &backend->blocks[slot], &description, sizeof description) < 0)
        return -1;
    return cuda_check(cudaStreamSynchronize(loader->stream), LOADING);
}

void blocks_free(struct backend *backend)
{
    for (size_t slot = 0; slot < BLOCK_SLOTS; slot++)
        cudaFree(backend->slots[slot].memory);
    for (struct loader *loader = backend->loaders; loader < backend->loaders + 2; loader++) {
        for (size_t i = 0; i < 2; i++) {
            cudaFreeHost(loader->staging[i]);
            if (loader->emptied[i])
                cudaEventDestroy(loader->emptied[i]);
        }
        if (loader->stream)
            cudaStreamDestroy(loader->stream);
    }
}
