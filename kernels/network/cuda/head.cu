/*
 * A network's narrow head in one kernel: its last few dense ops forwards, the loss, and the same
 * ops backwards. Apart, each of those would be a kernel that is nearly all latency.
 *
 * Rows are independent until the weights' gradients, so a block takes sixteen of them the whole
 * way. It has every weight of the head in shared memory, fetched while the kernel before it runs.
 */
#include <algorithm>

#include "kernels/network/cuda/epilogues.cuh"
#include "kernels/network/cuda/loss.cuh"
#include "kernels/network/cuda/mma.cuh"

constexpr uint32_t ROWS = FRAGMENT, THREADS = ROWS * WARP; /* a warp for each row's loss */
constexpr uint32_t MOST_WIDTH = THREADS / ROWS * VEC8;     /* a thread for each vec8 */
constexpr uint32_t PITCH = MOST_WIDTH + VEC8, MOST_WEIGHT_BYTES = 72 << 10;

/* An op's weights in shared memory: whole fragments, and a piece more to spread the banks. */
struct Held {
    uint32_t rows, columns, offset;

    __host__ __device__ uint32_t pitch() const
    {
        return ceil_div(columns, FRAGMENT) * FRAGMENT + VEC8;
    }
    __host__ __device__ uint32_t size() const
    {
        return ceil_div(rows, FRAGMENT) * FRAGMENT * pitch();
    }
};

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

struct Workspace {
    bf16 values[ROWS][PITCH]; /* the left operand */
    float sums[ROWS][PITCH];
    alignas(16) char head[sizeof(Head)]; /* a copy: the first reading of each parameter is slow */
};

static_assert(sizeof(Workspace) + MOST_WEIGHT_BYTES <= MOST_SHARED_BYTES);

static DEVICE void fetch_weights(bf16 *weights, const Level &level)
{
    const Held &held = level.held;
    const uint16_t *all = level.forward.master.rounded + level.weight;
    uint32_t column = threadIdx.x % WARP * VEC8;
    for (uint32_t row = threadIdx.x / WARP;
         row * held.pitch() < held.size() && column < held.pitch() - VEC8; row += ROWS) {
        bool present = row < held.rows && column < held.columns;
        start_piece<false>(weights + held.offset + row * held.pitch() + column,
                           all + (present ? row * held.columns + column : 0), present);
    }
}

/* sums = values x weights' going forward, and values x weights going back. */
template <bool FORWARD>
static DEVICE void multiply(Workspace &space, const bf16 *weights, Held held)
{
    uint32_t first = threadIdx.x / WARP * FRAGMENT, pitch = held.pitch();
    uint2 lefts_at = fragment_corner<true>(), rights_at = fragment_corner<FORWARD>();
    const bf16 *right = weights + held.offset +
                        (FORWARD ? (first + rights_at.x) * pitch + rights_at.y
                                 : rights_at.y * pitch + first + rights_at.x);
    __syncthreads();
    if (first < (FORWARD ? held.rows : held.columns)) {
        float4 sums[2] = {};
#pragma unroll 4
        for (uint32_t term = 0; term < (FORWARD ? held.columns : held.rows); term += FRAGMENT) {
            uint4 lefts = load_fragment<true>(&space.values[lefts_at.x][term + lefts_at.y]);
            uint4 rights = load_fragment<FORWARD>(right + (FORWARD ? term : term * pitch));
            multiply_add(sums[0], lefts, rights.x, rights.z);
            multiply_add(sums[1], lefts, rights.y, rights.w);
        }
        store_sums(space.sums, 0, first, sums[0]);
        store_sums(space.sums, 0, first + VEC8, sums[1]);
    }
    __syncthreads();
}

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
    Workspace &space = *reinterpret_cast<Workspace *>(shared);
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
    for (uint32_t level = 0; level < head.count; level++)
        fetch_weights(weights, head.levels[level]);
    enter();

    uint32_t width = head.levels[0].held.columns;
    const bf16 *inputs = head.inputs;
    const target target = head.targets[present ? row : 0];
    store_vec8(&space.values[line][lane * VEC8],
               present && lane * VEC8 < width ? fetch_vec8(inputs + row * width + lane * VEC8)
                                              : Packed<bf16>{});
    asm volatile("cp.async.wait_all;" ::: "memory");

#pragma unroll 1
    for (const Level *level = head.levels; level < head.levels + head.count; level++)
        advance(space, level->forward, now, present, width = level->held.rows,
                [&] { multiply<true>(space, weights, level->held); });

    advance(space, head.into_last, now, present, width, [&] {
        float *outputs = space.sums[line];
        __syncwarp();
        RowLoss row_loss(head.goal, target, now, outputs);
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
           sizeof(Workspace) + offset * sizeof(bf16), all, queue->step, order);
}
