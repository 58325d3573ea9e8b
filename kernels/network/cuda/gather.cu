/* A batch from stored rows: shuffling, gray, normalisation, splicing and augmentation at once. */
#include "kernels/network/cuda/device.cuh"

constexpr uint32_t THREADS = 128, VALUES_A_THREAD = 4, BLOCKS_EACH = 8;

struct Gathering {
    input_transform from;
    objective goal;
    const device_block *blocks;
    batch to;
    uint32_t values, row_size, pitch; /* a row's values; and its size and pixels' with padding */
    Divisor frame, channels, frame_channels, width;
};

/*
 * The type is a constant here, and there is no branch, so that all of a thread's loads fly at once.
 */
template <stored TYPE, bool GRAY>
static DEVICE void read_as(const void *rows, const size_t *places, double *values)
{
    UNROLLED
    for (uint32_t i = 0; i < VALUES_A_THREAD; i++)
        values[i] = GRAY ? gray_value(rows, TYPE, places[i]) : stored_value(rows, TYPE, places[i]);
}

template <bool GRAY>
static DEVICE void read(const device_block &block, const size_t *places, double *values)
{
    if (block.type == STORED_U8)
        read_as<STORED_U8, GRAY>(block.rows, places, values);
    else if (block.type == STORED_I32)
        read_as<STORED_I32, GRAY>(block.rows, places, values);
    else if (block.type == STORED_F16)
        read_as<STORED_F16, GRAY>(block.rows, places, values);
    else if (block.type == STORED_F32)
        read_as<STORED_F32, GRAY>(block.rows, places, values);
    else
        read_as<STORED_F64, GRAY>(block.rows, places, values);
}

template <class T, bool GRAY>
static DEVICE void gather_values(const Gathering &job, const device_block &block, example example,
                                 motion motion, bool present, uint32_t first)
{
    size_t places[VALUES_A_THREAD];
    double values[VALUES_A_THREAD], means[VALUES_A_THREAD], gains[VALUES_A_THREAD];
    UNROLLED
    for (uint32_t i = 0; i < VALUES_A_THREAD; i++) {
        uint32_t frame = min(first + i * THREADS, job.values - 1), y = job.frame.peel(frame);
        uint32_t channel = job.frame_channels.peel(y), x = job.width.peel(y);
        uint32_t within =
            moved_pixel(motion, y, x, job.from.height, job.from.width) * job.frame_channels.value +
            channel;
        means[i] = job.from.mean[within];
        gains[i] = is_erased(motion, y, x) ? 0 : job.from.gain[within];
        places[i] = size_t(neighbour(example, frame - job.from.context)) * job.frame.value + within;
    }
    read<GRAY>(block, places, values);
    T *inputs = static_cast<T *>(job.to.inputs) + blockIdx.x * job.row_size;
    UNROLLED
    for (uint32_t i = 0; i < VALUES_A_THREAD; i++) {
        uint32_t pixel = first + i * THREADS, channel = job.channels.peel(pixel);
        if (first + i * THREADS < job.values)
            inputs[pixel * job.pitch + channel] =
                present ? float((values[i] - means[i]) * gains[i]) : 0;
    }
}

template <class T, bool GRAY>
static __global__ void gather(const __grid_constant__ Gathering job, const step *step, order order)
{
    enter(order);
    const struct step now = *step;
    const device_block block = job.blocks[now.slot];
    uint32_t row = blockIdx.x, first = blockIdx.y * THREADS * VALUES_A_THREAD + threadIdx.x;
    bool present = row < now.count;
    uint32_t place = present ? step_example(&now, row, block.count) : 0;
    example example = block.examples[place];
    motion motion = motion_of(&job.from, &now, row, example);

    for (uint32_t from = first; from < job.values; from += gridDim.y * THREADS * VALUES_A_THREAD)
        gather_values<T, GRAY>(job, block, example, motion, present, from);

    if (first == 0) {
        const float *targets =
            block.targets ? block.targets + size_t(place) * job.goal.outputs : nullptr;
        job.to.targets[row] =
            target_of(&job.goal, &now, present ? example.label : -1, present ? targets : nullptr);
    }
    leave(order);
}

void gather_batch(const queue *queue, order order, const input_transform *transform,
                  const objective *objective, const device_block *blocks, layout layout,
                  batch batch)
{
    uint32_t values = layout_pixels(layout) * layout.channels;
    uint32_t blocks_a_row = std::min(ceil_div(values, THREADS * VALUES_A_THREAD),
                                     ceil_div(BLOCKS_EACH * queue->multiprocessors, queue->rows));
    Gathering job = {*transform,      *objective,
                     blocks,          batch,
                     values,          layout_size(layout),
                     layout.pitch,    transform->frame,
                     layout.channels, transform->frame / (transform->height * transform->width),
                     transform->width};
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        auto kernel = transform->gray ? gather<T, true> : gather<T, false>;
        launch(*queue, order, kernel, dim3(queue->rows, blocks_a_row), THREADS, 0, job, queue->step,
               order);
    });
}
