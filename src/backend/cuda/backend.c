/* backend.h on an NVIDIA GPU. */
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/network.h"
#include "kernels/common/gpu.h"

/* A graph takes time to make, and past some tens of milliseconds a longer one saves nothing. */
static const double MOST_GRAPH_MULTIPLIES = 5e11;

int cuda_check(cudaError_t status, const char *doing)
{
    return status == cudaSuccess ? 0 : failure("GPU: %s: %s", doing, cudaGetErrorString(status));
}

int device_allocate(void *pointer_address, size_t size, const char *what, const char *flag)
{
    size_t free_bytes = 0, total_bytes = 0;
    cudaError_t status = cudaMalloc(pointer_address, size);
    if (status != cudaErrorMemoryAllocation)
        return cuda_check(status, "allocating memory");
    cudaGetLastError();
    cudaMemGetInfo(&free_bytes, &total_bytes);
    return failure(
        "too little GPU memory for %s: %zu MiB are needed, and %zu of %zu are free; lower %s", what,
        divide_up(size, 1 << 20), free_bytes >> 20, total_bytes >> 20, flag);
}

static int attribute(enum cudaDeviceAttr which)
{
    int value = 0;
    cudaDeviceGetAttribute(&value, which, 0);
    return value;
}

static int init_device(void)
{
    const char *obstacle = gpu_init();
    return obstacle ? failure("no usable GPU (%s); nn-train-cpu, nn-eval and nn-predict need none",
                              obstacle)
                    : 0;
}

static struct device_info device_info(void)
{
    int count = 1;
    cudaGetDeviceCount(&count);
    return (struct device_info){PRECISION_BF16, (size_t)count};
}

static int capture(struct backend *backend, size_t steps, cudaGraphExec_t *executable)
{
    const char *doing = "making a graph";
    cudaStream_t stream = backend->queue.stream;
    cudaGraph_t graph = NULL;
    if (cuda_check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), doing) < 0)
        return -1;
    int result = enqueue_steps(backend, steps, FOR_TRAINING);
    cudaError_t status = cudaStreamEndCapture(stream, &graph);
    if (result == 0)
        result = cuda_check(status ? status : cudaGraphInstantiate(executable, graph, 0), doing);
    if (graph)
        cudaGraphDestroy(graph);
    return result < 0 ? -1 : cuda_check(cudaGraphUpload(*executable, stream), doing);
}

static int set_up(struct backend *backend)
{
    const struct backend_setup *setup = &backend->setup;
    if (init_device() < 0 || plan_create(&backend->plan, setup) < 0)
        return -1;
    backend->queue = (struct queue){
        .rows = setup->batch,
        .bf16 = setup->precision != PRECISION_FP32,
        .hopper = runs_hopper_code(),
        .wgmma = runs_wgmma(),
        .spreads = runs_wgmma(),
        .multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
    };
    cudaError_t status = cudaStreamCreateWithFlags(&backend->queue.stream, cudaStreamNonBlocking);
    if (!status)
        status =
            cudaMallocHost((void **)&backend->host_steps, MOST_STEPS_AT_ONCE * sizeof(struct step));
    if (!status)
        status = cudaMallocHost((void **)&backend->host_scores,
                                MOST_STEPS_AT_ONCE * sizeof(struct score));
    if (cuda_check(status, "starting") < 0 || network_lay_out(backend) < 0 ||
        state_put(backend) < 0)
        return -1;
    double multiplies = (double)setup->batch * plan_multiplies(&backend->plan);
    for (size_t i = 0, steps = LONGEST_GRAPH; backend->plan.updates && i < GRAPHS;
         i++, steps /= GRAPH_GROWTH)
        if (steps <= longest_graph(backend) &&
            (steps <= GRAPH_GROWTH || (double)steps * multiplies < MOST_GRAPH_MULTIPLIES) &&
            capture(backend, steps, &backend->graphs[i]) < 0)
            return -1;
    return 0;
}

static void destroy(struct backend *backend)
{
    for (size_t i = 0; i < GRAPHS; i++)
        if (backend->graphs[i])
            cudaGraphExecDestroy(backend->graphs[i]);
    if (backend->queue.stream) {
        library_free(&backend->library);
        muon_free(backend);
        blocks_free(backend);
        cudaFree(backend->memory);
        cudaFreeHost(backend->host_steps);
        cudaFreeHost(backend->host_scores);
        cudaStreamDestroy(backend->queue.stream);
    }
    plan_free(&backend->plan);
    free(backend->nodes);
    free(backend->placements);
    free(backend);
}

static struct backend *create(const struct backend_setup *setup)
{
    struct backend *backend = allocate(1, sizeof *backend);
    if (!backend)
        return NULL;
    *backend = (struct backend){.setup = *setup, .model = setup->model};
    if (set_up(backend) == 0)
        return backend;
    destroy(backend);
    return NULL;
}

/* The device's cursor moves on by itself, and is sent back only when the room runs out. */
static int post_steps(struct backend *backend, const struct step *steps, size_t count)
{
    cudaError_t status = cudaSuccess;
    if (backend->posted + count > MOST_STEPS_AT_ONCE) {
        status =
            cudaMemsetAsync(backend->cursor, 0, 2 * sizeof *backend->cursor, backend->queue.stream);
        backend->posted = 0;
    }
    memcpy(backend->host_steps + backend->posted, steps, count * sizeof *steps);
    backend->posted += count;
    return cuda_check(status, "starting steps");
}

static int collect_scores(struct backend *backend, struct score *scores, size_t count)
{
    if (cuda_check(cudaStreamSynchronize(backend->queue.stream), "running steps") < 0)
        return -1;
    memcpy(scores, backend->host_scores + backend->posted - count, count * sizeof *scores);
    return 0;
}

static int train(struct backend *backend, const struct step *steps, size_t count,
                 struct score *scores)
{
    if (post_steps(backend, steps, count) < 0)
        return -1;
    for (size_t i = 0, length = LONGEST_GRAPH, left = count; left > 0; i++, length /= GRAPH_GROWTH)
        for (; backend->graphs[i] && left >= length; left -= length)
            if (cuda_check(cudaGraphLaunch(backend->graphs[i], backend->queue.stream),
                           "starting steps") < 0)
                return -1;
    return collect_scores(backend, scores, count);
}

static int forward(struct backend *backend, const struct step *steps, size_t count,
                   struct score *scores, float *outputs)
{
    const float *exact = nodes_end(backend)[-1].op.exact;
    if (post_steps(backend, steps, count) < 0)
        return -1;
    for (size_t done = 0; !outputs && done < count; done += longest_graph(backend))
        if (enqueue_steps(backend, smaller(count - done, longest_graph(backend)), FOR_SCORES) < 0)
            return -1;
    for (size_t done = 0; outputs && done < count; done++) {
        size_t values = output_rows(backend, &steps[done]) * backend->plan.objective.outputs;
        if (enqueue_steps(backend, 1, FOR_OUTPUTS) < 0 ||
            cuda_check(cudaMemcpyAsync(outputs, exact, values * sizeof *exact,
                                       cudaMemcpyDeviceToHost, backend->queue.stream),
                       "copying outputs") < 0)
            return -1;
        outputs += values;
    }
    return collect_scores(backend, scores, count);
}

const struct backend_table cuda_backend = {
    .init_device = init_device,
    .create = create,
    .put_state = state_put,
    .get_state = state_get,
    .load = block_load,
    .train = train,
    .forward = forward,
    .destroy = destroy,
    .device_info = device_info,
    .batch_values = 1 << 25,
};
