/* A batch from stored rows: shuffling, gray, normalisation, splicing, shifts and flips at once. */
#include "cuda/device.cuh"

constexpr uint32_t THREADS = 128, VALUES_A_THREAD = 8;

struct Gathering {
    intake from;
    objective goal;
    const device_block *blocks;
    batch to;
    uint32_t values, row_size, pitch; /* a row's values; and its size and pixels' with padding */
    Divisor frame, channels, frame_channels, width;
};

template <class T>
static __global__ void gather(const __grid_constant__ Gathering job, const step *step, order order)
{
    enter(order);
    const struct step now = *step;
    const device_block block = job.blocks[now.slot];
    uint32_t row = blockIdx.x;
    bool present = row < now.count;
    uint32_t place = present ? step_example(&now, row, block.count) : 0;
    example example = block.examples[place];
    motion motion = motion_of(&job.from, &now, row);
    bool moves = motion.down || motion.right || motion.mirrored;

    /* All of a thread's loads are made before any store, which might otherwise be feeding them. */
    float values[VALUES_A_THREAD] = {};
    uint32_t first = blockIdx.y * THREADS * VALUES_A_THREAD + threadIdx.x;
    UNROLLED
    for (uint32_t i = 0; i < VALUES_A_THREAD; i++) {
        uint32_t frame = min(first + i * THREADS, job.values - 1), within = job.frame.peel(frame);
        if (moves) {
            uint32_t y = within, channel = job.frame_channels.peel(y), x = job.width.peel(y);
            within = moved_pixel(&job.from, motion, y, x) * job.frame_channels.value + channel;
        }
        size_t at = size_t(neighbour(example, frame - job.from.context)) * job.frame.value + within;
        double value = job.from.gray ? gray_value(block.rows, stored(block.type), at)
                                     : stored_value(block.rows, stored(block.type), at);
        values[i] = present ? (value - job.from.mean[within]) * job.from.gain[within] : 0;
    }
    T *inputs = static_cast<T *>(job.to.inputs) + row * job.row_size;
    UNROLLED
    for (uint32_t i = 0; i < VALUES_A_THREAD; i++) {
        uint32_t pixel = first + i * THREADS, channel = job.channels.peel(pixel);
        if (first + i * THREADS < job.values)
            inputs[pixel * job.pitch + channel] = values[i];
    }

    if (first == 0) {
        const float *targets =
            block.targets ? block.targets + size_t(place) * job.goal.outputs : nullptr;
        job.to.answers[row] =
            answer_of(&job.goal, &now, present ? example.label : -1, present ? targets : nullptr);
    }
    leave(order);
}

void gather_batch(const queue *queue, order order, const intake *intake, const objective *objective,
                  const device_block *blocks, layout layout, batch batch)
{
    uint32_t values = layout_pixels(layout) * layout.channels;
    Gathering job = {*intake,         *objective,
                     blocks,          batch,
                     values,          layout_size(layout),
                     layout.pitch,    intake->frame,
                     layout.channels, intake->frame / (intake->height * intake->width),
                     intake->width};
    with_type(*queue, [&](auto type) {
        launch(*queue, order, gather<decltype(type)>,
               dim3(queue->rows, parts_of(values, THREADS * VALUES_A_THREAD)), THREADS, 0, job,
               queue->step, order);
    });
}
