/* The loss, its gradient and the way back through the last activation, with a warp for each row. */
#include "kernels/network/cuda/epilogues.cuh"
#include "kernels/network/cuda/loss.cuh"

constexpr uint32_t ROWS_A_BLOCK = 2, STRETCH = WARP * VEC8;

template <class T>
static __global__ void loss_of_rows(const __grid_constant__ Backward<T> backward,
                                    const __grid_constant__ objective objective,
                                    const target *targets, score *scores, const step *step,
                                    layout layout, float *exact, uint32_t rows, bool log_posteriors)
{
    __shared__ Packed<float> gradients[ROWS_A_BLOCK][WARP];
    const struct step now = *step;
    uint32_t row = blockIdx.x * ROWS_A_BLOCK + threadIdx.y, lane = threadIdx.x,
             size = layout_size(layout);
    float *outputs = exact + row * objective.outputs;
    enter();
    if (row >= rows)
        return;
    const target target = targets[row];
    RowLoss row_loss(objective, target, now, RowInMemory{outputs, objective.outputs});

    /* Lanes work out single values, and then each takes a vec8 of them onward. */
    for (uint32_t first = 0; first < size; first += STRETCH) {
        uint32_t mine = first + lane * VEC8;
        auto fetched = backward.fetch(row, min(mine, size - VEC8));
        for (uint32_t i = lane; i < min(STRETCH, size - first); i += WARP) {
            uint32_t pixel = first + i, channel = backward.pitch.peel(pixel);
            uint32_t column = pixel * layout.channels + channel;
            gradients[threadIdx.y][i / VEC8].value[i % VEC8] =
                channel < layout.channels ? row_loss.gradient(column, outputs[column]) : 0;
        }
        __syncwarp();
        if (now.training && mine < size)
            backward.apply(now, row, mine, gradients[threadIdx.y][lane].unpacked(), fetched);
        __syncwarp();
    }
    score score = row_loss.total();
    if (lane == 0)
        scores[row] = score;
    for (uint32_t i = lane; log_posteriors && objective.softmax && i < objective.outputs; i += WARP)
        outputs[i] -= row_loss.most + row_loss.log_sum;
}

void compute_loss(const queue *queue, const objective *objective, const target *targets,
                  const gradient_sink *last, score *row_scores, bool log_posteriors)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_AFTER, loss_of_rows<T>, ceil_div(queue->rows, ROWS_A_BLOCK),
               dim3(WARP, ROWS_A_BLOCK), 0, Backward<T>(*last, layout_size(last->op->output)),
               *objective, targets, row_scores, queue->step, last->op->output, last->op->exact,
               queue->rows, log_posteriors);
    });
}
