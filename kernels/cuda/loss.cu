/* The loss, its gradient and the way back through the last tail, with a warp for each row. */
#include "cuda/epilogues.cuh"

constexpr uint32_t ROWS_A_BLOCK = 2;

struct Best {
    float value;
    int32_t column;
};

/* The first of the largest. */
static DEVICE Best best_of(const float *outputs, int32_t count)
{
    Best best = {-INFINITY, 0};
#pragma unroll 8
    for (int32_t i = threadIdx.x; i < count; i += WARP)
        best = outputs[i] > best.value ? Best{outputs[i], i} : best;
    for (uint32_t distance = WARP / 2; distance > 0; distance /= 2) {
        Best other = {__shfl_xor_sync(ALL_LANES, best.value, distance),
                      __shfl_xor_sync(ALL_LANES, best.column, distance)};
        if (other.value > best.value || (other.value == best.value && other.column < best.column))
            best = other;
    }
    return best;
}

template <class T>
static __global__ void judge(const __grid_constant__ Backward<T> backward, objective objective,
                             const answer *answers, score *scores, const step *step, uint32_t rows,
                             bool log_posteriors)
{
    const struct step now = *step;
    const layout layout = backward.self.output;
    uint32_t row = blockIdx.x * ROWS_A_BLOCK + threadIdx.y;
    int32_t count = objective.outputs;
    enter();
    if (row >= rows)
        return;
    const answer answer = answers[row];
    float *outputs = backward.self.exact + row * count;
    Best best = best_of(outputs, count);

    float sum = 0, loss = 0;
    for (int32_t i = threadIdx.x; objective.softmax && i < count; i += WARP)
        sum += exponential(outputs[i] - best.value);
    sum = sum_of_lanes(sum);
    float log_sum = logf(sum), share = 1 / sum, factor = answer.weight / now.count;

    for (uint32_t place = threadIdx.x * OCTET; place < layout_size(layout); place += WARP * OCTET) {
        uint32_t pixel = place, channel = backward.pitch.peel(pixel);
        auto fetched = backward.fetch(row, place);
        Octet gradient = {};
        UNROLLED
        for (uint32_t i = 0; i < OCTET; i++) {
            if (channel + i >= layout.channels)
                break;
            int32_t column = pixel * layout.channels + channel + i;
            float output = outputs[column], target = wanted(answer, column);
            if (objective.softmax) {
                loss += target * (log_sum + (best.value - output));
                gradient[i] = (exponential(output - best.value) * share - target) * factor;
            } else {
                loss += (output - target) * (output - target) / count;
                gradient[i] = (output - target) * (2 * factor / count);
            }
        }
        if (now.training)
            backward.apply(now, row, place, gradient, fetched);
    }
    loss = sum_of_lanes(loss);
    if (threadIdx.x == 0)
        scores[row] = {row < now.count ? answer.weight * loss : 0,
                       float(best.column == answer.label)};
    __syncwarp();
    for (int32_t i = threadIdx.x; log_posteriors && objective.softmax && i < count; i += WARP)
        outputs[i] -= best.value + log_sum;
}

void judge_batch(const queue *queue, const objective *objective, const answer *answers,
                 const unit *last, score *row_scores, bool log_posteriors)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_AFTER, judge<T>, parts_of(queue->rows, ROWS_A_BLOCK),
               dim3(WARP, ROWS_A_BLOCK), 0, Backward<T>(*last, layout_size(last->output)),
               *objective, answers, row_scores, queue->step, queue->rows, log_posteriors);
    });
}
