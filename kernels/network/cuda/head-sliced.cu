/*
 * The loss, and the way back through a last dense op whose inputs are too wide for head.cu. A block
 * takes one slice of those inputs. Each slice works out its rows' loss for itself, which is quicker
 * than waiting for a kernel that would do so once.
 *
 * Sixteen warps share four schedulers, so it is the count of instructions that takes the time.
 */
#include "kernels/network/cuda/head.cuh"
#include "kernels/network/cuda/spread.cuh"

constexpr uint32_t SLICE = 128, SLICE_VEC8S = SLICE / VEC8;

static_assert(sizeof(Workspace) + MOST_WIDTH * (SLICE + VEC8) * sizeof(bf16) <= MOST_SHARED_BYTES);

struct SlicedHead {
    Backward<bf16, false> into_below;
    objective goal;
    uint32_t rows, width, depth; /* the batch's, and the op's outputs and inputs */
    const uint16_t *weights;
    const float *outputs;
    bf16 *gradient;
    const target *targets;
    score *scores;
};

/* Puts the outputs' gradient in `to`. */
static DEVICE score take_loss(bf16 *to, const RowInRegisters<MOST_WIDTH> &outputs,
                              const objective &goal, const target &target, const step &step)
{
    RowLoss loss(goal, target, step, outputs);
    outputs.each([&](uint32_t column, float output) {
        if (column < goal.outputs)
            to[column] = loss.gradient(column, output);
    });
    return loss.total();
}

static __global__
__launch_bounds__(THREADS) void run_sliced_head(const __grid_constant__ SlicedHead head,
                                                const step *step)
{
    extern __shared__ __align__(1024) char shared[];
    Workspace &space = *reinterpret_cast<Workspace *>(shared);
    bf16 *weights = reinterpret_cast<bf16 *>(&space + 1);
    const struct step now = *step;
    uint32_t top = blockIdx.x * ROWS, first = blockIdx.y * SLICE;
    Held held = {head.width, min(SLICE, head.depth - first), 0};
    fetch_weights(weights, held, head.weights + first, head.depth);

    /* A warp has a row of the loss; and each of the first threads, a vec8 of the slice. */
    uint32_t line = threadIdx.x / WARP, lane = threadIdx.x % WARP,
             row = min(top + line, head.rows - 1);
    uint32_t my_line = threadIdx.x / SLICE_VEC8S, my_column = threadIdx.x % SLICE_VEC8S * VEC8;
    bool has_vec8 = my_line < min(ROWS, head.rows - top) && my_column < held.columns;
    Backward<bf16, false>::Fetched fetched = {};
    if (has_vec8)
        fetched = head.into_below.fetch(top + my_line, first + my_column);
    bf16 *errors = space.values[line];
    store_vec8(errors + lane * VEC8, Packed<bf16>{});
    __syncwarp();
    enter();

    RowInRegisters<MOST_WIDTH> outputs(head.outputs + row * head.goal.outputs, head.goal.outputs);
    const target target = head.targets[row];
    /* In the copies, a compiler can see that there is a softmax and a label. */
    score score =
        head.goal.softmax && !target.values
            ? take_loss(errors, outputs, {head.goal.outputs, true, 0, nullptr},
                        {nullptr, target.label, target.weight, target.own, target.rest}, now)
            : take_loss(errors, outputs, head.goal, target, now);
    await_copies();
    multiply<false>(space, weights, held);

    if (has_vec8)
        head.into_below.apply(
            now, top + my_line, first + my_column,
            reinterpret_cast<Packed<float> &>(space.sums[my_line][my_column]).unpacked(), fetched);
    if (first == 0 && top + line < head.rows) {
        if (lane * VEC8 < head.width)
            store_vec8(head.gradient + row * head.width + lane * VEC8,
                       reinterpret_cast<Packed<bf16> &>(errors[lane * VEC8]));
        if (lane == 0)
            head.scores[row] = score;
    }
}

static dim3 blocks_for(const queue &queue, const op &op)
{
    return {ceil_div(queue.rows, ROWS), ceil_div(layout_size(op.input), SLICE)};
}

/* Past one wave of blocks, the repeated losses cost more than a kernel does. */
bool sliced_head_fits(const queue *queue, const op *op)
{
    dim3 blocks = blocks_for(*queue, *op);
    return queue->bf16 && op->output.pitch <= MOST_WIDTH && is_linear(op->activation) &&
           blocks.x * blocks.y <= 2 * queue->multiprocessors;
}

void train_sliced_head(const queue *queue, const device_parameters *parameters,
                       const objective *objective, const target *targets, const head *head,
                       score *row_scores)
{
    const op &op = head->ops[0];
    uint32_t width = op.output.pitch, depth = layout_size(op.input);
    SlicedHead all = {{head->sinks[0], depth},
                      *objective,
                      queue->rows,
                      width,
                      depth,
                      static_cast<const uint16_t *>(parameters->weights) + op.weight,
                      op.exact,
                      static_cast<bf16 *>(head->sinks[1].result),
                      targets,
                      row_scores};
    dim3 blocks = blocks_for(*queue, op);
    size_t bytes = sizeof(Workspace) + Held{width, SLICE, 0}.size() * sizeof(bf16);
    if (op.spreads[FORM_INPUT_GRADIENT] && can_spread(*queue, blocks))
        bytes = SPREAD_BYTES;
    launch(*queue, ORDER_WEIGHTS_FIRST, run_sliced_head, blocks, THREADS, bytes, all, queue->step);
}
