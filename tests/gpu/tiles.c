/*
 * Every tile of every product, with every epilogue, and the fused head, against plain loops in
 * seeded odd sizes. Small whole numbers keep every sum exact, in bf16 too, so a result must be
 * equal once it is rounded as the kernel stores it. Speaks TAP.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/common/gpu.h"
#include "kernels/network/master-weights.h"
#include "reference.h"

enum { ROUNDS = 18, HEAD_ROUNDS = 48, SPLITS = 3, DEVICE_BYTES = 1 << 30 };
enum { MOST_TERMS = 300 }; /* that are not zero: the pipeline rounds a sum before its epilogue */
/* The last two keep an image's size, and have few enough channels to be direct. */
enum product { DENSE, CONV, POOLED_CONV, STRIDED_CONV, SAME_CONV, POOLED_SAME_CONV, PRODUCTS };
/* After the tile kinds comes the only one for fp32, and then Hopper's pipelined ones. */
static const struct tile_choice pipelined[] = {
    {METHOD_SWEPT, .rows = 256, 128}, {METHOD_SWEPT, .rows = 128, 128},
    {METHOD_SWEPT, .rows = 256, 64},  {METHOD_SWEPT, .rows = 128, 64},
    {METHOD_DIRECT, .rows = 256, 64}, {METHOD_DIRECT, .rows = 256, 32},
};
enum { FP32_TILE = TILE_KINDS, FIRST_PIPELINED, TILES = FIRST_PIPELINED + COUNT_OF(pipelined) };
enum update_kind { STORED, SGD, ADAMW, UPDATE_KINDS };

static struct queue queue;
static struct arena host;        /* of one round */
static char *device, *next_free; /* of one launch */
static uint64_t draws;

static size_t draw(size_t least, size_t most)
{
    return least + random_bits(1, draws++) % larger(most - least + 1, 1);
}

static void *host_array(size_t count, size_t size)
{
    void *array = arena_allocate(&host, count, size);
    if (!array)
        abort();
    return array;
}

static struct layout layout_of(size_t height, size_t width, size_t channels)
{
    return (struct layout){height, width, channels, round_up(channels, VEC8)};
}

/* One in `rarity` is from -2 to 2, and the rest are zeros, as the padding is. */
static float *whole_numbers(size_t rows, struct layout layout, size_t rarity)
{
    float *values = host_array(rows * layout_size(layout), sizeof *values);
    for (size_t i = 0; i < rows * layout_size(layout); i++)
        if (i % layout.pitch < layout.channels && draw(1, rarity) == 1)
            values[i] = (float)draw(0, 4) - 2;
    return values;
}

static float rounded(float value)
{
    uint32_t bits = bits_of_float(value);
    return queue.bf16 ? float_of_bits((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000) : value;
}

/* With no bytes to copy, it is all NaN, so that a value that is never written shows. */
static void *upload_bytes(const void *bytes, size_t size)
{
    char *copy = next_free;
    if ((next_free += round_up(size, 256)) > device + DEVICE_BYTES)
        abort();
    if (bytes)
        cudaMemcpy(copy, bytes, size, cudaMemcpyHostToDevice);
    else
        cudaMemset(copy, 0xff, size);
    return copy;
}

static void *download_bytes(const void *from, size_t size)
{
    void *bytes = host_array(size, 1);
    cudaError_t status = cudaMemcpy(bytes, from, size, cudaMemcpyDeviceToHost);
    if (status || (status = cudaGetLastError())) {
        printf("Bail out! %s\n", cudaGetErrorString(status));
        exit(1);
    }
    return bytes;
}

static void *upload(const float *values, size_t count)
{
    uint16_t *halves = values && queue.bf16 ? host_array(count, sizeof *halves) : NULL;
    for (size_t i = 0; halves && i < count; i++)
        halves[i] = bits_of_float(rounded(values[i])) >> 16;
    return queue.bf16 ? upload_bytes(halves, 2 * count) : upload_bytes(values, 4 * count);
}

static bool is_near(float value, float expected, float tolerance, const char *what, size_t place)
{
    if (fabsf(value - expected) <= tolerance * fmaxf(fabsf(expected), 1))
        return true;
    printf("# %s %zu is %.9g, not %.9g\n", what, place, value, expected);
    return false;
}

/* Only tanh is not exact, since the GPU fuses its multiplications and additions. */
static bool equals(const void *from, const float *expected, size_t count, const struct op *op,
                   const char *what)
{
    float tolerance = op->activation.function != ACTIVATION_TANH ? 0 : queue.bf16 ? 0x1p-7f : 1e-4f;
    const void *values = download_bytes(from, count * (queue.bf16 ? 2 : 4));
    for (size_t i = 0; i < count; i++) {
        float value = queue.bf16 ? split_joined(((const uint16_t *)values)[i], 0)
                                 : ((const float *)values)[i];
        if (!is_near(value, rounded(expected[i]), tolerance, what, i))
            return false;
    }
    return true;
}

/*
 * Eighteen numbers in a row give every sum, with every kind of function, with and without dropout.
 */
static struct activation activation_number(size_t number)
{
    static const enum nonlinearity functions[] = {ACTIVATION_NONE, ACTIVATION_RELU,
                                                  ACTIVATION_TANH};
    bool drops = number / 9 % 2;
    return (struct activation){number % 3, functions[number / 3 % 3], drops ? 1u << 31 : 0,
                               drops ? 2 : 1, number};
}

static void add_arrays(struct op *op, size_t rows)
{
    op->inputs = whole_numbers(rows, op->input, 2);
    op->addend = whole_numbers(rows, op->output, 1);
    op->outputs = op->preactivation = whole_numbers(rows, op->output, 1);
    if (needs_preactivation(op->activation))
        op->preactivation = whole_numbers(rows, op->output, 1);
    op->gradient = whole_numbers(rows, op->unpooled, 2);
    op->argmax = host_array(rows, layout_size(op->output));
    for (size_t i = 0; i < rows * layout_size(op->output); i++)
        op->argmax[i] = draw(0, 3);
}

/* With `forward`, what that writes is not copied. */
static struct op upload_op(const struct op *op, bool forward)
{
    struct op copy = *op;
    size_t outputs = queue.rows * layout_size(op->output);
    copy.inputs = upload(op->inputs, (size_t)queue.rows * layout_size(op->input));
    copy.addend = upload(op->addend, outputs);
    copy.outputs = copy.preactivation = upload(forward ? NULL : op->outputs, outputs);
    if (op->preactivation != op->outputs)
        copy.preactivation = upload(forward ? NULL : op->preactivation, outputs);
    copy.gradient = upload(op->gradient, (size_t)queue.rows * layout_size(op->unpooled));
    copy.argmax = upload_bytes(forward ? NULL : op->argmax, outputs);
    return copy;
}

static size_t result_size(const struct gradient_sink *sink)
{
    return (size_t)queue.rows *
           layout_size(sink->completes ? sink->op->unpooled : sink->op->output);
}

static struct gradient_sink make_sink(const struct op *op, bool completes, bool adds)
{
    struct gradient_sink sink = {op, .completes = completes};
    sink.partial = adds ? whole_numbers(queue.rows, op->output, 1) : NULL;
    if (completes && op->activation.sum == SUM_LAST)
        sink.output_gradient =
            host_array((size_t)queue.rows * layout_size(op->output), sizeof(float));
    sink.result = host_array(result_size(&sink), sizeof(float));
    return sink;
}

static struct gradient_sink upload_sink(const struct gradient_sink *sink, const struct op *op)
{
    size_t outputs = (size_t)queue.rows * layout_size(op->output), size = result_size(sink);
    /* The pixels that pooling leaves over are never written. */
    const float *first = size > 4 * outputs ? host_array(size, sizeof *first) : NULL;
    return (struct gradient_sink){op, sink->partial ? upload(sink->partial, outputs) : NULL,
                                  sink->output_gradient ? upload(NULL, outputs) : NULL,
                                  sink->completes, upload(first, size)};
}

static bool outputs_equal(const struct op *ours, const struct op *expected)
{
    size_t count = (size_t)queue.rows * layout_size(ours->output);
    return equals(ours->outputs, expected->outputs, count, ours, "output") &&
           equals(ours->preactivation, expected->preactivation, count, ours, "preactivation") &&
           (!ours->pools ||
            memcmp(download_bytes(ours->argmax, count), expected->argmax, count) == 0);
}

static bool sink_equals(const struct gradient_sink *ours, const struct gradient_sink *expected)
{
    size_t count = (size_t)queue.rows * layout_size(ours->op->output);
    return equals(ours->result, expected->result, result_size(ours), ours->op, "gradient") &&
           (!ours->output_gradient ||
            equals(ours->output_gradient, expected->output_gradient, count, ours->op, "sum"));
}

/* Appends an op's weights and bias, with about `each` that are not zero for each output. */
static size_t add_weights(struct op *op, float *weights, size_t count, size_t each)
{
    struct layout filter = layout_of(op->window.height, op->window.width, op->input.channels);
    size_t rarity = larger(layout_size(filter) / each, 1), size = layout_size(filter);
    op->weight = count;
    op->bias = count + op->output.pitch * size;
    memcpy(weights + op->weight, whole_numbers(op->output.channels, filter, rarity),
           op->output.channels * size * sizeof *weights);
    memcpy(weights + op->bias, whole_numbers(1, layout_of(1, 1, op->output.channels), 1),
           op->output.pitch * sizeof *weights);
    return op->bias + op->output.pitch;
}

/* Begins a launch. The moments begin as ones. */
static struct device_parameters upload_parameters(const struct reference *all, size_t count,
                                                  enum update_kind kind)
{
    float *ones = host_array(count, sizeof *ones);
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    next_free = device;
    queue.step = upload_bytes(&all->step, sizeof all->step);
    struct device_parameters parameters = {
        .count = count, .adamw = kind == ADAMW, .stores_gradients = kind == STORED};
    parameters.weights = upload(all->weights, count);
    parameters.remainders =
        upload_bytes(host_array(count, sizeof(int16_t)), count * sizeof(int16_t));
    parameters.means = upload_bytes(ones, count * sizeof *ones);
    parameters.squares = upload_bytes(ones, count * sizeof *ones);
    parameters.gradients = upload_bytes(NULL, count * sizeof *ones);
    return parameters;
}

/* SGD's settings are powers of two, so that only AdamW's step is not exact. */
static bool update_equals(const struct device_parameters *ours, const struct reference *all,
                          const struct op *op, const float *gradients)
{
    size_t count = ours->count, size = count * sizeof(float);
    const float *stored = download_bytes(ours->gradients, size),
                *means = download_bytes(ours->means, size);
    const float *squares = download_bytes(ours->squares, size);
    const void *weights = download_bytes(ours->weights, queue.bf16 ? size / 2 : size);
    const int16_t *remainders = download_bytes(ours->remainders, size / 2);
    bool right = true;
    for (size_t i = 0; right && i < count; i++) {
        struct update update = all->step.update;
        update.decay = i < op->bias ? update.decay : 0;
        float weight = all->weights[i], mean = 1, square = 1, tolerance = ours->adamw ? 1e-5f : 0;
        size_t place = split_planes_index(i, count);
        if (ours->stores_gradients)
            right = is_near(stored[place], gradients[i], 0, "stored gradient", i);
        else
            weight = ours->adamw ? adamw_step(update, weight, gradients[i], &mean, &square)
                                 : sgd_step(update, weight, gradients[i], &mean);
        float master = queue.bf16 ? split_joined(((const uint16_t *)weights)[i], remainders[i])
                                  : ((const float *)weights)[i];
        right = right && is_near(means[place], mean, 0, "mean", i) &&
                is_near(squares[place], square, tolerance, "square", i) &&
                is_near(master, weight, tolerance, "weight", i);
    }
    return right;
}

static struct op dense_op(struct layout input, size_t outputs)
{
    struct layout output = layout_of(1, 1, outputs);
    return (struct op){input, output, output, .window = {input.height, input.width, 1, 0}};
}

static struct op draw_same_op(bool pools, size_t round)
{
    static const size_t sides[] = {3, 3, 3, 1, 5, 7};
    size_t side = sides[round % COUNT_OF(sides)], most = side > 3 ? 8 : 64;
    size_t height = draw(2, 17), width = draw(2, 17);
    queue.rows = round % 3 ? draw(1, 5) : draw(15, 25);
    struct layout unpooled =
        layout_of(height, width, round % 5 == 2 ? draw(65, 140) : draw(1, most));
    return (struct op){layout_of(height, width, round % 6 == 1 ? most : draw(1, most)),
                       unpooled,
                       layout_of(height >> pools, width >> pools, unpooled.channels),
                       {side, side, 1, side / 2},
                       .convolves = true,
                       .pools = pools};
}

/* One size in each is large enough to go round the longest ring, or to need several tiles. */
static struct op draw_op(enum product product, size_t round)
{
    size_t large = round % 3;
    if (product >= SAME_CONV)
        return draw_same_op(product == POOLED_SAME_CONV, round);
    if (product == DENSE) {
        queue.rows = large == 0 ? draw(1100, 1500) : draw(1, 200);
        size_t channels = large == 1 ? draw(200, 260) : draw(1, 30);
        return dense_op(layout_of(3, 2, channels),
                        round % 6 == 2 ? draw(1100, 1500) : draw(1, 200));
    }
    size_t side = draw(1, 4), stride = product == STRIDED_CONV ? draw(2, 3) : 1,
           pad = draw(0, side);
    size_t height = draw(side + 1, 12), width = draw(side + 1, 12);
    size_t filters = large == 2 ? draw(129, 150) : draw(1, 40);
    queue.rows = large == 0 ? draw(15, 25) : draw(1, 5);
    struct op op = {layout_of(height, width, large == 1 ? draw(129, 150) : draw(1, 40)),
                    .convolves = true, .pools = product == POOLED_CONV};
    op.window = (struct window){side, side, stride, pad};
    op.unpooled = layout_of((height + 2 * pad - side) / stride + 1,
                            (width + 2 * pad - side) / stride + 1, filters);
    op.output = layout_of(op.unpooled.height >> op.pools, op.unpooled.width >> op.pools, filters);
    return op;
}

static struct op op_below(const struct op *op, size_t number, bool pools)
{
    struct layout input = op->input;
    struct op below = {layout_of(1, 1, 1), input, input, .pools = pools,
                       .activation = activation_number(number)};
    if (pools)
        below.unpooled = layout_of(2 * input.height + number % 2, 2 * input.width, input.channels);
    add_arrays(&below, queue.rows);
    return below;
}

static struct reference make_reference(size_t weights)
{
    struct step step = {.count = queue.rows,
                        .training = true,
                        .noise_key = draws,
                        .update = {0.25f, 0.5f, 0.125f, 2, 4, ADAM_EPSILON}};
    return (struct reference){queue.rows, step, host_array(weights, sizeof(float))};
}

/* An op's three products, as the host has made them. */
struct expected {
    struct reference all;
    struct op op, below;
    struct gradient_sink sink;
    float *gradients;
    size_t count;
    enum update_kind update;
};

static struct channel_sums room_for_sums(struct tile_choice choice, struct layout layout,
                                         const void *factors)
{
    size_t size = (size_t)choice.lanes * layout.pitch * 2 * sizeof(double);
    return (struct channel_sums){choice.lanes, upload_bytes(NULL, size), factors};
}

static bool sums_equal(struct channel_sums sums, const struct op *op, const float *values,
                       const float *factors)
{
    size_t pitch = op->output.pitch, count = (size_t)queue.rows * layout_size(op->output);
    const double *parts = download_bytes(sums.of_blocks, sums.blocks * pitch * 2 * sizeof *parts);
    bool right = true;
    for (size_t i = 0; sums.blocks && right && i < 2 * pitch; i++) {
        double ours = 0, expected = 0, size = 1;
        for (size_t block = 0; block < sums.blocks; block++)
            ours += parts[(i / 2 * sums.blocks + block) * 2 + i % 2];
        for (size_t place = i / 2; place < count; place += pitch) {
            double term = (double)values[place] * (i % 2 ? factors[place] : 1);
            expected += term;
            size += fabs(term);
        }
        right = is_near((float)((ours - expected) / size), 0, 1e-5f, "error of channel sum", i);
    }
    return right;
}

/* With `splits` of 1, a block of a pipeline has all the pixels. False if that was not to be had. */
static bool choose_tile(struct op *op, size_t tile, size_t splits)
{
    queue.multiprocessors = splits * splits * splits;
    for (size_t form = 0; form < FORMS; form++)
        op->tiles[form] =
            tile >= FIRST_PIPELINED
                ? gemm_pipelined_tiles(&queue, op, form, pipelined[tile - FIRST_PIPELINED])
                : (struct tile_choice){METHOD_TILED, tile % TILE_KINDS,
                                       .splits = op->pools && form == FORM_FORWARD ? 1 : splits};
    /* Many filters are too deep a sum for the transpose to be direct. */
    if (tile >= FIRST_PIPELINED && op->output.pitch > 64 && !op->tiles[FORM_INPUT_GRADIENT].splits)
        op->tiles[FORM_INPUT_GRADIENT] =
            gemm_pipelined_tiles(&queue, op, FORM_INPUT_GRADIENT, *pipelined);
    return op->tiles[FORM_FORWARD].splits && op->tiles[FORM_INPUT_GRADIENT].splits &&
           op->tiles[FORM_WEIGHT_GRADIENT].splits;
}

static bool tile_is_right(const struct expected *expected, size_t tile, size_t splits,
                          enum order order)
{
    struct device_parameters parameters =
        upload_parameters(&expected->all, expected->count, expected->update);
    struct op op = upload_op(&expected->op, true), below = upload_op(&expected->below, false);
    struct gradient_sink sink = upload_sink(&expected->sink, &below);
    if (!choose_tile(&op, tile, splits))
        return false;
    op.output_sums = room_for_sums(op.tiles[FORM_FORWARD], op.output, NULL);
    if (sink.completes && !below.pools)
        below.gradient_sums =
            room_for_sums(op.tiles[FORM_INPUT_GRADIENT], below.output, below.addend);
    op.weight_partials = upload_bytes(NULL, gemm_weight_partials(&queue, &op) * sizeof(float));
    op.scratch = upload_bytes(NULL, gemm_scratch(&queue, &op) * sizeof(float));
    cudaDeviceSynchronize();
    gemm_forward(&queue, order, &parameters, &op);
    gemm_backward(&queue, order, &parameters, &op, &sink);
    gemm_update_weights(&queue, ORDER_AFTER, &parameters, &op);
    return outputs_equal(&op, &expected->op) && sink_equals(&sink, &expected->sink) &&
           update_equals(&parameters, &expected->all, &op, expected->gradients) &&
           sums_equal(op.output_sums, &op, expected->op.outputs, expected->op.outputs) &&
           sums_equal(below.gradient_sums, &below, expected->sink.result, expected->below.addend);
}

static size_t tiles_for(enum product product)
{
    return product == DENSE || !queue.wgmma ? FIRST_PIPELINED
           : product < SAME_CONV            ? TILES - 2
                                            : TILES;
}

static void try_tiles(enum product product, size_t round, bool right[TILES])
{
    struct expected expected = {.op = draw_op(product, round),
                                .update = (round + round / 3) % UPDATE_KINDS};
    struct op *op = &expected.op;
    size_t most = op->output.pitch * ((size_t)window_taps(op->window) * op->input.pitch + 1);
    op->activation = activation_number(round);
    add_arrays(op, queue.rows);
    expected.all = make_reference(most);
    expected.count = add_weights(op, expected.all.weights, 0,
                                 product == DENSE ? SIZE_MAX
                                                  : MOST_TERMS * op->input.pitch /
                                                        larger(op->input.pitch, op->output.pitch));
    expected.below = op_below(op, round + product, round % 4 == 1);
    expected.sink = make_sink(&expected.below, round % 7 != product, round % 5 < 2);
    expected.gradients = host_array(most, sizeof(float));
    reference_forward(&expected.all, op);
    reference_backward(&expected.all, op, &expected.sink);
    reference_weight_gradient(&expected.all, op, expected.gradients);
    if ((op->bias_cancels = round % 4 == 3))
        memset(expected.gradients + op->bias, 0, op->output.pitch * sizeof(float));
    for (size_t tile = 0; tile < tiles_for(product); tile++) {
        queue.bf16 = tile != FP32_TILE;
        right[tile] &=
            tile_is_right(&expected, tile, 1, round % 2 ? ORDER_AFTER : ORDER_WEIGHTS_FIRST) &&
            tile_is_right(&expected, tile, SPLITS, ORDER_AFTER);
    }
    arena_free(&host);
}

static void round_all(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = rounded(values[i]);
}

/* The squared error of a short batch. Its rows and outputs are powers of two, to divide exactly. */
static struct target *head_reference(struct reference *all, struct head *head)
{
    for (struct op *op = head->ops; op < head->ops + head->count; op++) {
        if (op > head->ops)
            round_all((float *)(op->inputs = op[-1].outputs), all->rows * op->input.pitch);
        reference_forward(all, op);
    }
    const struct op *last = &head->ops[head->count - 1];
    struct target *targets = host_array(all->rows, sizeof *targets);
    float *errors = host_array(all->rows * last->output.pitch, sizeof *errors);
    for (size_t row = 0; row < all->step.count; row++) {
        targets[row] = (struct target){NULL, draw(0, last->output.channels - 1), 1, 1, 0};
        for (size_t i = 0, at = row * last->output.pitch; i < last->output.channels; i++, at++)
            errors[at] = 2 * (((float *)last->outputs)[at] - target_at(targets[row], i)) /
                         (float)(all->step.count * last->output.channels);
    }
    reference_sink(all, errors, &head->sinks[head->count]);
    for (size_t i = head->count; i-- > 0;) {
        head->ops[i].gradient = head->sinks[i + 1].result;
        round_all(head->ops[i].gradient, all->rows * head->ops[i].output.pitch);
        reference_backward(all, &head->ops[i], &head->sinks[i]);
    }
    return targets;
}

static bool head_is_right(size_t round, bool sliced)
{
    struct head expected = {.count = sliced ? 1 : 1 + round % MOST_HEAD_OPS}, head = expected;
    queue.bf16 = true;
    queue.rows = draw(1, 100);
    struct reference all = make_reference(1 << 18);
    all.step.count = 1u << (bit_length(queue.rows) - 1);
    size_t count = 0, widest = expected.count < 3 ? 256 : 96;
    struct layout input = layout_of(2, 1, draw(1, sliced ? 400 : expected.count == 1 ? 128 : 48));
    for (struct op *op = expected.ops; op < expected.ops + expected.count; op++) {
        bool last = op + 1 == expected.ops + expected.count;
        *op = dense_op(input, last ? 1u << draw(0, sliced ? 8 : 5) : draw(1, widest));
        op->activation = activation_number(sliced ? 0 : 3 * draw(0, 1) + 9 * draw(0, 1));
        add_arrays(op, queue.rows);
        count = add_weights(op, all.weights, count, 8);
        expected.sinks[op - expected.ops + 1] = make_sink(op, true, false);
        input = op->output;
    }
    struct op below = op_below(expected.ops, round / 4 * 3 + round % 2, round % 3 == 0);
    expected.sinks[0] = make_sink(&below, true, false);
    const struct target *targets = head_reference(&all, &expected);

    struct device_parameters parameters = upload_parameters(&all, count, SGD);
    struct op device_below = upload_op(&below, false);
    for (size_t i = 0; i < head.count; i++)
        head.ops[i] = upload_op(&expected.ops[i], true);
    for (size_t i = 0; i <= head.count; i++)
        head.sinks[i] = upload_sink(&expected.sinks[i], i ? &head.ops[i - 1] : &device_below);
    targets = upload_bytes(targets, queue.rows * sizeof *targets);
    struct score *scores = upload_bytes(NULL, queue.rows * sizeof *scores);
    cudaDeviceSynchronize();
    struct objective objective = {.outputs = input.channels};
    bool right =
        sliced ? sliced_head_fits(&queue, head.ops) : head_fits(&queue, head.ops, head.count);
    if (sliced) {
        head.ops->exact = upload_bytes(NULL, sizeof(float) * queue.rows * input.channels);
        gemm_choose_tiles(&queue, head.ops);
        gemm_forward(&queue, ORDER_AFTER, &parameters, head.ops);
        train_sliced_head(&queue, &parameters, &objective, targets, &head, scores);
    } else {
        train_head(&queue, ORDER_WEIGHTS_FIRST, &parameters, &objective, targets, &head, scores);
    }
    right = right && sink_equals(&head.sinks[0], &expected.sinks[0]);
    for (size_t i = 0; i < head.count; i++)
        right = right && outputs_equal(&head.ops[i], &expected.ops[i]) &&
                sink_equals(&head.sinks[i + 1], &expected.sinks[i + 1]);
    arena_free(&host);
    return right;
}

int main(void)
{
    static const char *const products[] = {"dense",
                                           "convolution",
                                           "pooled convolution",
                                           "strided convolution",
                                           "size-keeping convolution",
                                           "pooled size-keeping convolution"};
    static const char *const tiles[] = {
        "smallest",  "small",     "square",           "long",
        "large",     "fp32",      "256 by 128",       "128 by 128",
        "256 by 64", "128 by 64", "direct 256 by 64", "direct 256 by 32"};
    const char *obstacle = gpu_init();
    if (obstacle || cudaMalloc((void **)&device, DEVICE_BYTES)) {
        printf("Bail out! %s\n", obstacle ? obstacle : "too little GPU memory");
        return 1;
    }
    queue.hopper = runs_hopper_code();
    queue.spreads = queue.wgmma = runs_wgmma();
    int failures = 0;
    for (enum product product = 0; product < PRODUCTS; product++) {
        bool right[TILES];
        memset(right, true, sizeof right);
        for (size_t round = 0; round < ROUNDS; round++)
            try_tiles(product, round, right);
        for (size_t tile = 0; tile < tiles_for(product); tile++) {
            printf("%s - %s, the %s tile\n", right[tile] ? "ok" : "not ok", products[product],
                   tiles[tile]);
            failures += !right[tile];
        }
    }
    bool right = true;
    for (size_t round = 0; round < HEAD_ROUNDS; round++)
        right &= head_is_right(round, false) && head_is_right(round, true);
    printf("%s - the fused head\n", right ? "ok" : "not ok");
    return failures > 0 || !right;
}
