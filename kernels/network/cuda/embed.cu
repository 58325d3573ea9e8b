/*
 * The embedding of a table's cells. A batch uses few rows of a large table, and only those are
 * updated: a warp sums each one's gradient over the batch, in a fixed order and with no atomics.
 */
#include "kernels/network/cuda/map.cuh"

static_assert(int(EMBEDDING_PIECE) == int(VEC8));

constexpr uint32_t WARPS = 8;

/* A batch's cells, and the table that they point into. */
struct Cells {
    const float *values;
    const field_rows *fields;
    uint32_t pitch, field_count, width, table;

    Cells(const op &op)
        : values(static_cast<const float *>(op.inputs)), fields(op.fields), pitch(op.input.pitch),
          field_count(op.input.channels / CELL_VALUES), width(op.output.channels / field_count),
          table(op.weight)
    {
    }
    DEVICE cell at(uint32_t row, uint32_t field) const
    {
        const float *first = values + row * pitch + field * CELL_VALUES;
        return {__ldcg(first), __ldcg(first + 1), __ldcg(first + 2)};
    }
    DEVICE uint32_t own_row(const step &step, uint32_t row, uint32_t field) const
    {
        return value_row(fields[field], at(row, field), &step, row * field_count + field);
    }
};

template <class T> struct Embedded {
    Cells cells;
    Master<T> master;

    DEVICE Vec8 operator()(const step &step, uint32_t row, uint32_t column) const
    {
        uint32_t number = column / cells.width, piece = cells.table + column % cells.width;
        auto weights = [&](uint32_t of) {
            return master.fetch(piece + of * cells.width).unpacked();
        };
        field_rows field = cells.fields[number];
        cell cell = cells.at(row, number);
        Vec8 sum = weights(field.slope) * cell.scaled;
        sum += weights(cells.own_row(step, row, number)) * field.value_gain;
        uint32_t own = uint32_t(cell.position), end = min(max(own + 1, field.median), field.bins);
#pragma unroll 4
        for (uint32_t bin = min(own, field.median); bin < end; bin++)
            sum += weights(bin_row(field, bin)) * bin_share(field, bin, cell.position);
        return sum;
    }
};

/*
 * A column of blocks for each piece of the outputs. Its first warps take the field's slope and
 * bins. Each of the others takes the value of one of the batch's rows, unless an earlier row has it
 * too.
 */
template <class T>
static __global__ void update_rows(Cells cells, const T *gradient, Optimizer<T> optimizer,
                                   const step *step, uint32_t most_bins)
{
    const struct step now = *step;
    uint32_t column = blockIdx.x * VEC8, number = column / cells.width, lane = threadIdx.x % WARP;
    uint32_t job = blockIdx.y * WARPS + threadIdx.x / WARP, first_row = job - most_bins - 1;
    enter();
    field_rows field = cells.fields[number];
    bool takes_value = job > most_bins,
         wanted = takes_value ? first_row < now.count : job <= field.bins;
    uint32_t mine =
        takes_value && wanted ? cells.own_row(now, first_row, number) : field.slope + job;

    Vec8 sum = {};
    for (uint32_t top = 0; wanted && top < now.count; top += WARP) {
        uint32_t row = min(top + lane, now.count - 1);
        cell cell = cells.at(row, number);
        float share = takes_value ? (cells.own_row(now, row, number) == mine) * field.value_gain
                      : job == 0  ? cell.scaled
                                  : bin_share(field, job - 1, cell.position);
        wanted = !__any_sync(ALL_LANES, takes_value && share != 0 && row < first_row);
        if (share != 0 && top + lane < now.count)
            sum += load_vec8(gradient + row * cells.field_count * cells.width + column) * share;
    }
    UNROLLED
    for (int i = 0; i < VEC8; i++)
        sum[i] = sum_of_lanes(sum[i]);
    uint32_t place = cells.table + mine * cells.width + column % cells.width;
    if (wanted && lane == 0 && sum.any())
        optimizer.apply(embedding_update(now.update, optimizer.adamw), place, sum,
                        optimizer.fetch(place));
}

void embed_forward(const queue *queue, const device_parameters *parameters, const op *op)
{
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        map(*queue, op->output, Embedded<T>{*op, *parameters}, Forward<T>(*op));
    });
}

void embed_update(const queue *queue, const device_parameters *parameters, const op *op)
{
    dim3 blocks(op->output.pitch / VEC8, ceil_div(1 + op->most_bins + queue->rows, WARPS));
    with_type(*queue, [&](auto type) {
        using T = decltype(type);
        launch(*queue, ORDER_AFTER, update_rows<T>, blocks, WARPS * WARP, 0, Cells(*op),
               static_cast<const T *>(op->gradient), Optimizer<T>(*parameters), queue->step,
               op->most_bins);
    });
}
