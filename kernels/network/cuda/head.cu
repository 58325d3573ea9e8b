/*
 * A network's narrow head in one kernel: its last few dense ops forwards, the loss, and the same
 * ops backwards. Apart, each of those would be a kernel that is nearly all latency.
 *
 * Rows are independent until the weights' gradients, so a block takes sixteen of them the whole
 * way. It has every weight of the head in shared memory, fetched while the kernel before it runs.
 */
#include <algorithm>

#include "kernels/network/cuda/head.cuh"

constexpr uint32_t MOST_WEIGHT_BYTES = 72 << 10;

struct Level {
    BiasedForward<bf16, 1, false> forward;
    Backward<bf16, false> into_below;
    Held held;
    uint32_t weight; /* its place in the parameters */
};

struct Head {
    Level levels[MOST_HEAD_OPS];
    Backward<bf16, false> into_last;
    objective goal;
    uint32_t count, rows;
    const bf16 *inputs;
    const target *targets;
    score *scores;
};

struct HeadWorkspace : Workspace {
    alignas(16) char head[sizeof(Head)]; /* a copy: the first reading of each parameter is slow */
};

static_assert(sizeof(HeadWorkspace) + MOST_WEIGHT_BYTES <= MOST_SHARED_BYTES);

/* Makes this thread's vec8 of the sums, passes it through an epilogue, and keeps the result. */
template <class Epilogue, class Work>
static DEVICE void advance(Workspace &space, const Epilogue &epilogue, const step &step,
                           bool present, uint32_t width, Work make_sums)
{
    uint32_t line = threadIdx.x / WARP, row = blockIdx.x * ROWS + line,
             column = threadIdx.x % WARP * VEC8;
    present &= column < width;
    typename Epilogue::Fetched fetched = {};
    if (present)
        fetched = epilogue.fetch(row, column);
    make_sums();
    Vec8 vec = {};
    if (present)
        vec = epilogue.apply(step, row, column,
                             reinterpret_cast<Packed<float> &>(space.sums[line][column]).unpacked(),
                             fetched);
    store_vec8(&space.values[line][column], vec);
    store_vec8(&space.sums[line][column], vec);
}

static __global__ __launch_bounds__(THREADS) void run_head(const __grid_constant__ Head parameter,
                                                           const step *step, order order)
{
    extern __shared__ __align__(1024) char shared[];
    HeadWorkspace &space = *reinterpret_cast<HeadWorkspace *>(shared);
    bf16 *weights = reinterpret_cast<bf16 *>(&space + 1);
    const Head &head = reinterpret_cast<const Head &>(space.head);
    const struct step now = *step;
    uint32_t line = threadIdx.x / WARP, lane = threadIdx.x % WARP, row = blockIdx.x * ROWS + line;
    bool present = row < parameter.rows;

    for (uint32_t i = threadIdx.x; i < sizeof head / sizeof(uint32_t); i += THREADS)
        reinterpret_cast<uint32_t *>(space.head)[i] =
            reinterpret_cast<const uint32_t *>(&parameter)[i];
    __syncthreads();
    if (order != ORDER_WEIGHTS_FIRST)
        await_earlier_kernels();
    for (const Level *level = head.levels; level < head.levels + head.count; level++)
        fetch_weights(weights, level->held, level->forward.master.rounded + level->weight,
                      level->held.columns);
    enter();

    uint32_t width = head.levels[0].held.columns;
    const bf16 *inputs = head.inputs;
    const target target = head.targets[present ? row : 0];
    store_vec8(&space.values[line][lane * VEC8],
               present && lane * VEC8 < width ? fetch_vec8(inputs + row * width + lane * VEC8)
                                              : Packed<bf16>{});
    await_copies();

#pragma unroll 1
    for (const Level *level = head.levels; level < head.levels + head.count; level++)
        advance(space, level->forward, now, present, width = level->held.rows,
                [&] { multiply<true>(space, weights, level->held); });

    advance(space, head.into_last, now, present, width, [&] {
        float *outputs = space.sums[line];
        __syncwarp();
        RowLoss row_loss(head.goal, target, now, RowInMemory{outputs, head.goal.outputs});
        for (uint32_t column = lane; column < head.goal.outputs; column += WARP)
            outputs[column] = row_loss.gradient(column, outputs[column]);
        score score = row_loss.total();
        if (present && lane == 0)
            head.scores[row] = score;
        __syncwarp();
    });

#pragma unroll 1
    for (const Level *level = head.levels + head.count; level-- > head.levels;)
        advance(space, level->into_below, now, present, level->held.columns,
                [&] { multiply<false>(space, weights, level->held); });
}

static Held held_for(const op &op, uint32_t offset)
{
    return {op.output.pitch, layout_size(op.input), offset};
}

bool head_fits(const queue *queue, const op *ops, uint32_t count)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        Held held = held_for(ops[i], 0);
        if (std::max(held.rows, held.columns) > MOST_WIDTH)
            return false;
        bytes += held.size() * sizeof(bf16);
    }
    return queue->bf16 && count <= MOST_HEAD_OPS && bytes <= MOST_WEIGHT_BYTES;
}

void train_head(const queue *queue, order order, const device_parameters *parameters,
                const objective *objective, const target *targets, const head *head,
                score *row_scores)
{
    uint32_t offset = 0, count = head->count;
    auto level = [&](uint32_t wanted) {
        uint32_t i = std::min(wanted, count - 1);
        const op &op = head->ops[i];
        Held held = held_for(op, offset);
        offset += i == wanted ? held.size() : 0;
        return Level{{op, *parameters}, {head->sinks[i], held.columns}, held, op.weight};
    };
    Head all = {{level(0), level(1), level(2), level(3)},
                {head->sinks[count], head->ops[count - 1].output.pitch},
                *objective,
                count,
                queue->rows,
                static_cast<const bf16 *>(head->ops[0].inputs),
                targets,
                row_scores};
    launch(*queue, order, run_head, ceil_div(queue->rows, ROWS), THREADS,
           sizeof(HeadWorkspace) + offset * sizeof(bf16), all, queue->step, order);
}
