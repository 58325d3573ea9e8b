/*
 * Times a convolution's three products on the GPU, each with all that it does in a residual
 * network: batch normalisation's sums, the way back through a ReLU, and SGD's update.
 *
 * Reads lines of BATCH SIDE INPUTS OUTPUTS KERNEL STRIDE, and writes three figures of microseconds.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/random.h"
#include "kernels/common/gpu.h"
#include "kernels/network/cuda/kernels.h"

enum { REPEATS = 20, NOISE_VALUES = 1 << 20, ARRAY_BYTES = 256 << 20 };
enum { INPUTS, OUTPUTS, GRADIENT, RESULT, WEIGHTS, REMAINDERS, MEANS, SCRATCH, SUMS, STEP, ARRAYS };

static void *arrays[ARRAYS];

static void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "convolution: %s\n", cudaGetErrorString(status));
    exit(1);
}

/* Zeros would take less power, and so run at a higher clock. These are bf16 of about one. */
static void fill_with_noise(char *array)
{
    static uint16_t noise[NOISE_VALUES];
    for (size_t i = 0; i < NOISE_VALUES; i++)
        noise[i] = (random_bits(1, i) & 0x80ff) | 0x3f00;
    check(cudaMemcpy(array, noise, sizeof noise, cudaMemcpyHostToDevice));
    for (size_t filled = sizeof noise; filled < ARRAY_BYTES; filled *= 2)
        check(cudaMemcpy(array + filled, array, filled, cudaMemcpyDeviceToDevice));
}

static void enqueue(const struct queue *queue, const struct op *op, enum gemm_form form)
{
    struct device_parameters parameters = {arrays[WEIGHTS], arrays[REMAINDERS], arrays[MEANS],
                                           .count = op->bias + op->output.pitch};
    struct op below = {.unpooled = op->input,
                       .output = op->input,
                       .preactivation = arrays[INPUTS],
                       .activation.function = ACTIVATION_RELU,
                       .gradient_sums = {op->tiles[form].lanes, arrays[SUMS], arrays[OUTPUTS]}};
    struct gradient_sink sink = {&below, .completes = true, .result = arrays[RESULT]};
    if (form == FORM_FORWARD)
        gemm_forward(queue, ORDER_AFTER, &parameters, op);
    else if (form == FORM_INPUT_GRADIENT)
        gemm_backward(queue, ORDER_AFTER, &parameters, op, &sink);
    else
        gemm_update_weights(queue, ORDER_AFTER, &parameters, op);
}

/* The mean of so many in a row, after one that is not timed. */
static double seconds_of(const struct queue *queue, const struct op *op, enum gemm_form form)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(queue->stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < REPEATS; i++)
        enqueue(queue, op, form);
    check(cudaStreamEndCapture(queue->stream, &graph));
    check(cudaGraphInstantiate(&executable, graph, 0));
    double start = 0;
    for (int run = 0; run < 2; run++) {
        start = seconds_now();
        check(cudaGraphLaunch(executable, queue->stream));
        check(cudaStreamSynchronize(queue->stream));
    }
    double seconds = (seconds_now() - start) / REPEATS;
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
    return seconds;
}

static void measure(struct queue queue, char *line)
{
    uint32_t numbers[6];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = strtoul(line, &line, 10);
    uint32_t side = numbers[1], inputs = numbers[2], outputs = numbers[3];
    struct window window = {numbers[4], numbers[4], numbers[5], numbers[4] / 2};
    uint32_t after = divide_up(side, window.stride);
    struct layout output = {after, after, outputs, round_up(outputs, VEC8)};
    struct op op = {{side, side, inputs, round_up(inputs, VEC8)},
                    output,
                    output,
                    window,
                    .convolves = true,
                    .bias_cancels = true,
                    .inputs = arrays[INPUTS],
                    .outputs = arrays[OUTPUTS],
                    .preactivation = arrays[OUTPUTS],
                    .gradient = arrays[GRADIENT],
                    .scratch = arrays[SCRATCH],
                    .weight_partials = arrays[SCRATCH]};
    queue.rows = numbers[0];
    op.bias = output.pitch * window_taps(window) * op.input.pitch;
    gemm_choose_tiles(&queue, &op);
    op.output_sums = (struct channel_sums){op.tiles[FORM_FORWARD].lanes, arrays[SUMS], NULL};
    struct step step = {.count = queue.rows, .training = true};
    check(cudaMemcpy(arrays[STEP], &step, sizeof step, cudaMemcpyHostToDevice));
    for (enum gemm_form form = 0; form < FORMS; form++)
        printf("%.1f%c", 1e6 * seconds_of(&queue, &op, form), form + 1 < FORMS ? '\t' : '\n');
}

int main(void)
{
    const char *obstacle = gpu_init();
    if (obstacle) {
        fprintf(stderr, "convolution: %s\n", obstacle);
        return 1;
    }
    for (size_t i = 0; i < ARRAYS; i++) {
        check(cudaMalloc(&arrays[i], ARRAY_BYTES));
        fill_with_noise(arrays[i]);
    }
    int multiprocessors = 0;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    struct queue queue = {.step = arrays[STEP],
                          .bf16 = true,
                          .hopper = runs_hopper_code(),
                          .wgmma = runs_wgmma(),
                          .multiprocessors = multiprocessors};
    check(cudaStreamCreate(&queue.stream));
    for (char line[256]; fgets(line, sizeof line, stdin);)
        measure(queue, line);
    return 0;
}
