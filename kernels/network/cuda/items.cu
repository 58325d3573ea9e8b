/* The beginning of a step on whole items: laying them out in time, and gathering their rows. */
#include "kernels/network/cuda/timeline.cuh"

constexpr uint32_t THREADS = 256;

static DEVICE uint32_t sum_up_to_lane(uint32_t value)
{
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        uint32_t earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value += threadIdx.x >= distance ? earlier : 0;
    }
    return value;
}

/* A warp for each step. */
static __global__ void place_items(device_timeline line, const step *steps,
                                   const device_block *blocks, augmentation augmentation)
{
    step now = steps[blockIdx.x];
    const device_block block = blocks[now.slot];
    placed_item *placed = line.items + blockIdx.x * (line.most_items + 1);
    uint32_t rows = 0, answers = 0;
    for (uint32_t first = 0; first <= now.count; first += WARP) {
        uint32_t number = first + threadIdx.x, own_rows = 0;
        item item = {};
        if (number < now.count) {
            item = block.items[step_example(&now, number, block.item_count)];
            uint32_t length = item_length(augmentation, &now, item_key(&now, number), item);
            own_rows = line.frames_a_row ? ceil_div(length, line.frames_a_row) : 1;
        }
        rows += sum_up_to_lane(own_rows);
        answers += sum_up_to_lane(item.answers);
        if (number <= now.count)
            placed[number] = {rows - own_rows, answers - item.answers, item};
        rows = __shfl_sync(ALL_LANES, rows, WARP - 1);
        answers = __shfl_sync(ALL_LANES, answers, WARP - 1);
    }
    now.count = rows;
    if (threadIdx.x == 0)
        line.steps[blockIdx.x] = now;
}

void lay_out_items(const queue *queue, const device_timeline *line, const step *steps,
                   uint32_t count, const device_block *blocks, augmentation augmentation)
{
    launch(*queue, ORDER_STRICT, place_items, count, WARP, 0, *line, steps, blocks, augmentation);
}

struct ItemGathering {
    input_transform from;
    objective goal;
    const device_block *blocks;
    timeline line;
    batch to;
    bool pooled;
    uint32_t rows, row_size, pitch;
    Divisor values, frame, channels;
};

static DEVICE bool is_masked(const input_transform &from, uint32_t key, uint32_t time,
                             uint32_t feature)
{
    augmentation of = from.augmentation;
    bool masked = of.time_mask && is_masked_in_time(of, key, time);
    for (uint32_t number = 0; of.frequency_mask && number < FREQUENCY_MASKS; number++) {
        mask mask = draw_mask(key, number, of.frequency_mask, from.frame);
        masked |= feature - mask.first < mask.count;
    }
    return masked;
}

static DEVICE uint32_t example_at(const timeline &line, Moment moment)
{
    return example_at_frame(line.items[moment.item].item, length_of(line, moment.item),
                            moment.time);
}

static DEVICE float value_at(const ItemGathering &job, const step &now, const device_block &block,
                             Moment moment, uint32_t frame)
{
    const input_transform &from = job.from;
    uint32_t feature = job.frame.peel(frame), key = item_key(&now, moment.item);
    example example = block.examples[example_at(job.line, moment)];
    size_t place = size_t(neighbour(example, frame - from.context)) * from.frame + feature;
    double stored = from.gray
                        ? gray_value(block.rows, static_cast<enum stored>(block.type), place)
                        : stored_value(block.rows, static_cast<enum stored>(block.type), place);
    float value = float((stored - from.mean[feature]) * from.gain[feature]);
    if (!now.training)
        return value;
    value += colouring_at(draw_colouring(from.augmentation.gain, key), from.frame, feature);
    return is_masked(from, key, moment.time, feature) ? 0 : value;
}

/* A row's own; or where the model pools over time, that of the item with the row's number. */
static DEVICE target target_for(const ItemGathering &job, const step &now,
                                const device_block &block, uint32_t row, Moment moment)
{
    if (job.pooled ? row >= now.count : !moment.present)
        return target_of(&job.goal, &now, -1, nullptr);
    size_t example = job.pooled ? job.line.items[row].item.first : example_at(job.line, moment);
    return target_of(&job.goal, &now, block.examples[example].label,
                     block.targets ? block.targets + example * job.goal.outputs : nullptr);
}

template <class T>
static __global__ void gather_rows(const __grid_constant__ ItemGathering job, order order)
{
    enter(order);
    const step now = *job.line.of_items;
    const device_block block = job.blocks[now.slot];
    uint32_t row = blockIdx.x * THREADS + threadIdx.x, value = job.values.peel(row);
    if (row < job.rows) {
        Moment moment = moment_of(job.line, row);
        uint32_t pixel = value, channel = job.channels.peel(pixel);
        static_cast<T *>(job.to.inputs)[row * job.row_size + pixel * job.pitch + channel] =
            moment.present ? value_at(job, now, block, moment, value) : 0;
        if (value == 0)
            job.to.targets[row] = target_for(job, now, block, row, moment);
    }
    leave(order);
}

void gather_item_batch(const queue *queue, order order, const input_transform *transform,
                       const objective *objective, const device_block *blocks, layout layout,
                       batch batch, bool pooled)
{
    uint32_t values = layout_pixels(layout) * layout.channels;
    ItemGathering job = {*transform,   *objective, blocks,           queue->timeline,
                         batch,        pooled,     queue->rows,      layout_size(layout),
                         layout.pitch, values,     transform->frame, layout.channels};
    with_type(*queue, [&](auto type) {
        launch(*queue, order, gather_rows<decltype(type)>, ceil_div(job.rows * values, THREADS),
               THREADS, 0, job, order);
    });
}
