/* Weights and moments, between the model's arrays and the device's, which are padded and split. */
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/network.h"
#include "kernels/network/master-weights.h"

/* One direction of travel, through arrays on the host that are laid out as the device's are. */
struct transfer {
    const struct backend *backend;
    bool to_device;
    float *padded, *staged;
};

static void rearrange(const struct transfer *transfer, float *plain)
{
    const struct model *model = transfer->backend->model;
    for (size_t i = 0; i < model->parameter_count; i++) {
        const struct parameter *parameter = &model->parameters[i];
        struct placement placement = transfer->backend->placements[i];
        size_t runs =
            placement.length ? parameter->count / placement.length : 0; /* if it is there */
        for (size_t run = 0; run < runs; run++) {
            float *ours = plain + parameter->offset + run * placement.length;
            float *theirs = transfer->padded + placement.offset + run * placement.pitch;
            memcpy(transfer->to_device ? theirs : ours, transfer->to_device ? ours : theirs,
                   placement.length * sizeof *plain);
        }
    }
}

static int copy(const struct transfer *transfer, void *host, void *device, size_t size)
{
    cudaStream_t stream = transfer->backend->queue.stream;
    cudaError_t status = transfer->to_device
                             ? cudaMemcpyAsync(device, host, size, cudaMemcpyHostToDevice, stream)
                             : cudaMemcpyAsync(host, device, size, cudaMemcpyDeviceToHost, stream);
    return cuda_check(status ? status : cudaStreamSynchronize(stream), "copying the weights");
}

static int copy_weights(const struct transfer *transfer, float *device)
{
    const struct device_parameters *parameters = &transfer->backend->parameters;
    size_t count = parameters->count;
    if (!transfer->backend->queue.bf16)
        return copy(transfer, transfer->padded, device, count * sizeof(float));
    uint16_t *rounded = (uint16_t *)transfer->staged;
    int16_t *remainders = (int16_t *)rounded + count;
    for (size_t i = 0; transfer->to_device && i < count; i++) {
        rounded[i] = split_rounded(transfer->padded[i]);
        remainders[i] = split_remainder(transfer->padded[i]);
    }
    if (copy(transfer, rounded, device, count * sizeof *rounded) < 0 ||
        copy(transfer, remainders, parameters->remainders, count * sizeof *remainders) < 0)
        return -1;
    for (size_t i = 0; !transfer->to_device && i < count; i++)
        transfer->padded[i] = split_joined(rounded[i], remainders[i]);
    return 0;
}

static int copy_moments(const struct transfer *transfer, float *device)
{
    uint32_t count = transfer->backend->parameters.count;
    size_t half = VEC8 / 2 * sizeof(float);
    for (uint32_t i = 0; transfer->to_device && i < count; i += VEC8 / 2)
        memcpy(transfer->staged + split_planes_index(i, count), transfer->padded + i, half);
    if (copy(transfer, transfer->staged, device, count * sizeof(float)) < 0)
        return -1;
    for (uint32_t i = 0; !transfer->to_device && i < count; i += VEC8 / 2)
        memcpy(transfer->padded + i, transfer->staged + split_planes_index(i, count), half);
    return 0;
}

static int move_array(const struct transfer *transfer, float *plain, void *device)
{
    bool weights = device == transfer->backend->parameters.weights;
    if (transfer->to_device)
        rearrange(transfer, plain);
    if ((weights ? copy_weights : copy_moments)(transfer, device) < 0)
        return -1;
    if (!transfer->to_device)
        rearrange(transfer, plain);
    return 0;
}

static int move_state(const struct backend *backend, bool to_device)
{
    const struct model *model = backend->model;
    const struct device_parameters *parameters = &backend->parameters;
    struct arena arena = {0};
    struct transfer transfer = {backend, to_device,
                                arena_allocate(&arena, parameters->count, sizeof(float)),
                                arena_allocate(&arena, parameters->count, sizeof(float))};
    int result = arena.failed ? -1 : move_array(&transfer, model->weights, parameters->weights);
    if (result == 0 && backend->statistics)
        result = copy(&transfer, model->weights + model->trained_count, backend->statistics,
                      (model->weight_count - model->trained_count) * sizeof(float));
    if (result == 0 && model->moments)
        result = move_array(&transfer, model->moments, parameters->means);
    if (result == 0 && model->moments && parameters->adamw)
        result = move_array(&transfer, model->moments + model->trained_count, parameters->squares);
    arena_free(&arena);
    return result;
}

int state_put(struct backend *backend)
{
    return move_state(backend, true);
}

int state_get(struct backend *backend)
{
    return move_state(backend, false);
}
