/*
 * Connectionist temporal classification (Graves et al., 2006), in three kernels: the logarithms of
 * the softmax; the sums over paths from both ends of each item at once; and each row's gradient.
 *
 * A path's states are the transcript's units, with a blank before, between and after them.
 */
#include "kernels/network/cuda/epilogues.cuh"
#include "kernels/network/cuda/loss.cuh"
#include "kernels/network/cuda/timeline.cuh"

constexpr uint32_t ROWS_A_BLOCK = 4, STRETCH = WARP * VEC8, MOST_THREADS = 1024, ROWS_AHEAD = 8;

/* Shares of the paths are added as whole numbers, whose sum owes nothing to the order. */
constexpr float WHOLE_SHARE = 0x1p30f;

struct Ctc {
    ctc_job job;
    timeline line;
    float *log_probabilities;
    Divisor channels; /* where the last op makes an image, each pixel's are padded */
    uint32_t rows, columns, pitch = 2 * job.most_units + 1;

    /* Over the paths from the first row to this one, or from the last back. Both include it. */
    DEVICE double *lattice(bool backward, uint32_t row) const
    {
        return job.lattices + (size_t(backward) * rows + row) * pitch;
    }
};

struct Transcript {
    const example *units;
    uint32_t states = 0; /* none, where the item has no answer */
    int32_t blank;

    DEVICE Transcript(const Ctc &ctc, uint32_t number) : blank(ctc.job.blank)
    {
        item item = ctc.line.items[number].item;
        units = ctc.job.blocks[ctc.line.of_items->slot].examples + item.first;
        if (item.answers) /* an empty transcript counts as one answer */
            states = 2 * (item.answers - (units->label == blank)) + 1;
    }
    DEVICE int32_t column(uint32_t state) const
    {
        return state % 2 ? units[state / 2].label : blank;
    }
};

/* The sums grow too large for a float, but their differences do not. */
static DEVICE double log_sum(double a, double b, double c)
{
    double most = fmax(a, fmax(b, c));
    float sum = __expf(float(a - most)) + __expf(float(b - most)) + __expf(float(c - most));
    return most == -INFINITY ? a + b + c : most + __logf(sum);
}

static __global__ void log_softmax(const __grid_constant__ Ctc ctc, const step *step)
{
    const struct step now = *step;
    uint32_t row = blockIdx.x * ROWS_A_BLOCK + threadIdx.y;
    float *outputs = ctc.log_probabilities + row * ctc.columns;
    enter();
    if (row >= now.count)
        return;
    const objective softmax = {ctc.columns, true, 0, nullptr};
    const target none = {};
    RowLoss sums(softmax, none, now, RowInMemory{outputs, ctc.columns});
    for (uint32_t i = threadIdx.x; i < ctc.columns; i += WARP)
        outputs[i] -= sums.most + sums.log_sum;
}

/*
 * A thread has one state for the whole of an item. The way back is the way forward with time and
 * the states reversed. A long transcript is taken in stretches of states, one after another.
 */
static DEVICE void sum_stretch(const Ctc &ctc, const Transcript &transcript, uint32_t item,
                               uint32_t first_state, double (*recent)[2 + MOST_THREADS])
{
    bool backward = blockIdx.y;
    uint32_t start = ctc.line.items[item].start, length = length_of(ctc.line, item);
    auto row_at = [&](uint32_t time) { return start + (backward ? length - 1 - time : time); };
    auto stored = [&](uint32_t state) { return backward ? transcript.states - 1 - state : state; };
    uint32_t state = first_state + threadIdx.x;
    bool present = state < transcript.states;
    int32_t column = present ? transcript.column(stored(state)) : 0;
    bool skips = present && state >= 2 && transcript.column(stored(state - 2)) != column;

    float emitted[ROWS_AHEAD], later[ROWS_AHEAD];
    auto fetch = [&](uint32_t first) {
        UNROLLED
        for (uint32_t i = 0; i < ROWS_AHEAD; i++)
            later[i] = __ldcg(ctc.log_probabilities +
                              row_at(min(first + i, length - 1)) * ctc.columns + column);
    };
    fetch(0);
    double sum = state < 2 ? 0 : -INFINITY;
    for (uint32_t first = 0; first < length; first += ROWS_AHEAD) {
        memcpy(emitted, later, sizeof emitted);
        fetch(first + ROWS_AHEAD);
        UNROLLED
        for (uint32_t i = 0; i < ROWS_AHEAD; i++) {
            if (first + i >= length)
                break;
            double *lattice = ctc.lattice(backward, row_at(first + i));
            double *mine = recent[i % 2] + 2 + threadIdx.x;
            *mine = sum += emitted[i];
            if (threadIdx.x < 2)
                mine[-2] = first_state ? __ldcg(lattice + stored(state - 2)) : -INFINITY;
            if (present)
                lattice[stored(state)] = sum;
            __syncthreads();
            sum = log_sum(sum, mine[-1], skips ? mine[-2] : -INFINITY);
        }
    }
    __syncthreads();
}

static __global__ __launch_bounds__(MOST_THREADS) void sum_paths(const __grid_constant__ Ctc ctc)
{
    __shared__ double recent[2][2 + MOST_THREADS];
    enter();
    for (uint32_t item = blockIdx.x; item < ctc.line.of_items->count; item += gridDim.x) {
        const Transcript transcript(ctc, item);
        for (uint32_t first = 0; first < transcript.states; first += blockDim.x)
            sum_stretch(ctc, transcript, item, first, recent);
    }
}

/* A warp for each row. An item's first row has its score. */
template <class T>
static __global__ void share_out(const __grid_constant__ Ctc ctc,
                                 const __grid_constant__ Backward<T> backward, score *scores,
                                 const step *step)
{
    __shared__ uint32_t all_shares[ROWS_A_BLOCK][STRETCH];
    const struct step now = *step;
    uint32_t row = blockIdx.x * ROWS_A_BLOCK + threadIdx.y, lane = threadIdx.x;
    uint32_t *shares = all_shares[threadIdx.y];
    enter();
    if (row >= ctc.rows)
        return;
    Moment moment = moment_of(ctc.line, row);
    const Transcript transcript(ctc, moment.item);
    uint32_t states = transcript.states;
    double total = 0;
    if (states) {
        const double *end = ctc.lattice(false, ctc.line.items[moment.item + 1].start - 1) + states;
        total = log_sum(__ldcg(end - 1), states > 1 ? __ldcg(end - 2) : -INFINITY, -INFINITY);
    }
    if (lane == 0)
        scores[row] = {moment.time == 0 ? float(-total) : 0, 0};

    const float *logs = ctc.log_probabilities + row * ctc.columns;
    float factor = 1.0f / max(ctc.line.items[ctc.line.of_items->count].answers_before, 1u);
    for (uint32_t first = 0; now.training && first < backward.stride; first += STRETCH) {
        for (uint32_t i = lane; i < STRETCH; i += WARP)
            shares[i] = 0;
        __syncwarp();
        for (uint32_t state = lane; state < states; state += WARP) {
            uint32_t column = transcript.column(state), pixel = column;
            uint32_t place = ctc.channels.peel(pixel) - first;
            if ((place += pixel * backward.pitch.value) >= STRETCH)
                continue;
            double through = __ldcg(ctc.lattice(false, row) + state) +
                             __ldcg(ctc.lattice(true, row) + state) - __ldcg(logs + column);
            atomicAdd(shares + place,
                      __float2uint_rn(__expf(float(through - total)) * WHOLE_SHARE));
        }
        __syncwarp();
        Vec8 gradient;
        uint32_t mine = first + lane * VEC8, pixel = mine, channel = backward.pitch.peel(pixel);
        uint32_t column = pixel * ctc.channels.value + channel;
        UNROLLED
        for (uint32_t i = 0; i < VEC8; i++)
            gradient[i] = states && mine < backward.stride && channel + i < ctc.channels.value
                              ? factor * (__expf(__ldcg(logs + column + i)) -
                                          shares[lane * VEC8 + i] * (1 / WHOLE_SHARE))
                              : 0;
        if (mine < backward.stride)
            backward.apply(now, row, mine, gradient, backward.fetch(row, mine));
        __syncwarp();
    }
}

size_t ctc_lattices(const queue *queue, uint32_t most_units)
{
    return most_units ? 2 * size_t(queue->rows) * (2 * most_units + 1) : 0;
}

void compute_ctc_loss(const queue *queue, const ctc_job *job, const gradient_sink *last,
                      score *row_scores, bool training)
{
    layout layout = last->op->output;
    const Ctc ctc = {*job,
                     queue->timeline,
                     last->op->exact,
                     layout.channels,
                     queue->rows,
                     layout_pixels(layout) * layout.channels};
    uint32_t blocks = ceil_div(ctc.rows, ROWS_A_BLOCK);
    dim3 warps(WARP, ROWS_A_BLOCK);
    launch(*queue, ORDER_AFTER, log_softmax, blocks, warps, 0, ctc, queue->step);
    launch(*queue, ORDER_AFTER, sum_paths,
           dim3(std::min(queue->most_items, 2 * queue->multiprocessors), training ? 2 : 1),
           std::min(ceil_div(ctc.pitch, WARP) * WARP, MOST_THREADS), 0, ctc);
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_AFTER, share_out<T>, blocks, warps, 0, ctc,
               Backward<T>(*last, layout_size(layout)), row_scores, queue->step);
    });
}
