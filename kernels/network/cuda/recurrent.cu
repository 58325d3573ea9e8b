/*
 * A recurrence of any size, on any GPU. A block takes an item through time in one direction, and
 * reads the state's weights from L2 at each step.
 */
#include "kernels/network/cuda/cells.cuh"

constexpr uint32_t THREADS = 1024, WARPS = THREADS / WARP, UNITS_A_THREAD = MOST_UNITS / THREADS;

/* products[gate][unit], from sent[unit]: a warp for each row of the weights. */
template <class Cells>
static DEVICE void multiply(const Cells &cells, uint32_t direction, const float *sent,
                            float *products)
{
    uint32_t pitch = cells.unit_pitch, rows = Cells::gates * cells.op.units;
#pragma unroll 4
    for (uint32_t row = threadIdx.x / WARP; row < rows; row += WARPS) {
        Vec8 parts = {};
        for (uint32_t term = threadIdx.x % WARP * VEC8; term < pitch; term += WARP * VEC8)
            parts.add_product(load_vec8(cells.weights + (direction * rows + row) * pitch + term),
                              reinterpret_cast<const Packed<float> &>(sent[term]).unpacked());
        float sum = 0;
        for (float part : parts.value)
            sum += part;
        sum = sum_of_lanes(sum);
        if (threadIdx.x % WARP == 0)
            products[row] = sum;
    }
}

/* products[unit], from sent[gate][unit]: a warp for each vec8 of the weights' columns. */
template <class Cells>
static DEVICE void multiply_transposed(const Cells &cells, uint32_t direction, const float *sent,
                                       float *products)
{
    uint32_t pitch = cells.unit_pitch, rows = Cells::gates * cells.op.units;
    for (uint32_t column = threadIdx.x / WARP * VEC8; column < pitch; column += WARPS * VEC8) {
        Vec8 sums = {};
#pragma unroll 4
        for (uint32_t row = threadIdx.x % WARP; row < rows; row += WARP)
            sums +=
                load_vec8(cells.weights + (direction * rows + row) * pitch + column) * sent[row];
        for (float &sum : sums.value)
            sum = sum_of_lanes(sum);
        if (threadIdx.x % WARP == 0)
            store_vec8(products + column, sums);
    }
}

template <class Cells>
static DEVICE void recur_through(const Cells &cells, Walk walk, uint32_t direction, float *sent,
                                 float *products)
{
    uint32_t units = cells.op.units;
    Carried carried[UNITS_A_THREAD] = {};
    for (uint32_t time = 0; time < walk.length; time++) {
        if (time > 0 && Cells::backward)
            multiply_transposed(cells, direction, sent, products);
        else if (time > 0)
            multiply(cells, direction, sent, products);
        __syncthreads();
        UNROLLED
        for (uint32_t turn = 0; turn < UNITS_A_THREAD; turn++) {
            Unit unit = {direction, turn * THREADS + threadIdx.x};
            if (unit.number >= units)
                break;
            float sums[Cells::products];
            UNROLLED
            for (uint32_t i = 0; i < Cells::products; i++)
                sums[i] = cells.bias(unit, i) + (time ? products[i * units + unit.number] : 0);
            auto results = Cells::step(cells.fetch(walk.row(time), unit), sums, carried[turn]);
            cells.store(walk.row(time), unit, results);
            UNROLLED
            for (uint32_t i = 0; i < Cells::sent; i++)
                sent[i * units + unit.number] = results.to_send[i];
        }
        __syncthreads();
    }
}

template <class Cells>
static __global__ __launch_bounds__(THREADS) void recur(const __grid_constant__ Cells cells)
{
    extern __shared__ __align__(16) float sent[];
    uint32_t sent_size = Cells::sent * cells.unit_pitch, direction = blockIdx.y;
    for (uint32_t i = threadIdx.x; i < sent_size; i += THREADS)
        sent[i] = 0;
    enter();
    for (uint32_t item = blockIdx.x; item < cells.line.of_items->count; item += gridDim.x)
        recur_through(cells, Walk(cells.line, item, direction != Cells::backward), direction, sent,
                      sent + sent_size);
}

/* The rows past a batch's last have no gradient. Each row of the grid takes one of the arrays. */
template <class T>
static __global__ void clear_spare_rows(recurrent_op op, uint32_t rows, const step *step)
{
    uint32_t size = rows * op.gate_pitch, first = step->count * op.gate_pitch;
    T *array = blockIdx.y == op.directions
                   ? static_cast<T *>(op.sums)
                   : static_cast<T *>(op.state_gradient) + blockIdx.y * size;
    enter();
    for (uint32_t place = first + (blockIdx.x * THREADS + threadIdx.x) * VEC8; place < size;
         place += gridDim.x * THREADS * VEC8)
        store_vec8(array + place, Vec8{});
}

void recur_over_time(const queue *queue, const device_parameters *parameters,
                     const recurrent_op *op, recurrent_pass pass)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        if (pass == RECURRENT_BACKWARD)
            launch(*queue, ORDER_AFTER, clear_spare_rows<T>,
                   dim3(queue->multiprocessors / 2, op->directions + 1), THREADS, 0, *op,
                   queue->rows, queue->step);
        if (queue->bf16 && queue->wgmma && op->units <= MOST_RESIDENT_UNITS)
            return recur_in_clusters(*queue, *parameters, *op, pass);
        with_cells<T>(*queue, *parameters, *op, pass, [&](auto cells) {
            launch(*queue, ORDER_AFTER, recur<decltype(cells)>,
                   dim3(std::min(queue->most_items, queue->multiprocessors), op->directions),
                   THREADS, (op->gates + 1) * cells.unit_pitch * sizeof(float), cells);
        });
    });
}
