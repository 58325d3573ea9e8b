/*
 * One unit's step through time, either way, for the kernels that run a recurrence.
 *
 * Each step, every unit of an item sends `sent` values to all the others, and is given `products`
 * sums of what they sent last, times the state's weights. Forward that is one state and a sum for
 * each gate. Backward it is each gate's gradient, and one sum.
 */
#ifndef NETWORK_CUDA_CELLS_CUH
#define NETWORK_CUDA_CELLS_CUH

#include "kernels/network/cells.h"
#include "kernels/network/cuda/optimizer.cuh"
#include "kernels/network/cuda/timeline.cuh"

struct Unit {
    uint32_t direction, number;
};

/* What a unit keeps to itself from step to step: the state, the cell, or their gradients. */
struct Carried {
    float state, cell;
};

template <class T, uint32_t GATES> struct CellArrays {
    using Value = T;
    static constexpr uint32_t gates = GATES;

    recurrent_op op;
    timeline line;
    Master<T> master;
    const T *weights;
    uint32_t rows;
    bool training;
    uint32_t unit_pitch = ceil_div(op.units, VEC8) * VEC8;

    /* A gate's row of the state's weights, and its column of the sums. */
    DEVICE uint32_t column(Unit unit, uint32_t gate) const
    {
        return (unit.direction * GATES + gate) * op.units + unit.number;
    }
    DEVICE uint32_t of_state(uint32_t row, Unit unit) const
    {
        return row * op.state_pitch + unit.direction * op.units + unit.number;
    }
    DEVICE T *sum(uint32_t row, Unit unit, uint32_t gate) const
    {
        return static_cast<T *>(op.sums) + row * op.gate_pitch + column(unit, gate);
    }
    DEVICE float4 *opened(uint32_t row, Unit unit) const
    {
        return reinterpret_cast<float4 *>(op.opened) + of_state(row, unit);
    }
};

template <class T, uint32_t GATES> struct ForwardCells : CellArrays<T, GATES> {
    static constexpr bool backward = false;
    static constexpr uint32_t sent = 1, products = GATES;
    struct Fetched {
        T sums[GATES];
    };

    DEVICE float bias(Unit unit, uint32_t gate) const
    {
        return this->master.get(this->op.state_bias + this->column(unit, gate));
    }
    DEVICE void prefetch(uint32_t, Unit) const
    {
    }
    DEVICE Fetched fetch(uint32_t row, Unit unit) const
    {
        Fetched fetched;
        UNROLLED
        for (uint32_t gate = 0; gate < GATES; gate++)
            fetched.sums[gate] = __ldcg(this->sum(row, unit, gate));
        return fetched;
    }

    /* What a step leaves for store(), which can wait until the other units have been told. */
    struct Results {
        float to_send[sent];
        float4 opened;
        Carried before;
    };

    static DEVICE Results step(const Fetched &fetched, const float (&from_state)[products],
                               Carried &carried)
    {
        auto sum = [&](int gate) { return float(fetched.sums[gate]) + from_state[gate]; };
        Carried before = carried;
        if constexpr (GATES == GRU_GATES) {
            gru_gates gates = gru_open({sum(GRU_RESET), sum(GRU_UPDATE), fetched.sums[GRU_NEW]},
                                       from_state[GRU_NEW]);
            carried.cell = carried.state = gru_state(gates, before.state);
            return {{carried.state},
                    {gates.reset, gates.update, gates.candidate, from_state[GRU_NEW]},
                    before};
        } else {
            lstm_gates gates =
                lstm_open({sum(LSTM_INPUT), sum(LSTM_FORGET), sum(LSTM_NEW), sum(LSTM_OUTPUT)});
            carried.cell = lstm_cell(gates, before.cell);
            carried.state = gates.output * hyperbolic_tangent(carried.cell);
            return {{carried.state},
                    {gates.input, gates.forget, gates.candidate, gates.output},
                    before};
        }
    }
    DEVICE void store(uint32_t row, Unit unit, const Results &results) const
    {
        const recurrent_op &op = this->op;
        static_cast<T *>(op.states)[this->of_state(row, unit)] = results.to_send[0];
        if (!this->training)
            return;
        *this->opened(row, unit) = results.opened;
        op.cells_before[this->of_state(row, unit)] = results.before.cell;
        static_cast<T *>(op.states_before)[(unit.direction * this->rows + row) * this->unit_pitch +
                                           unit.number] = results.before.state;
    }
};

template <class T, uint32_t GATES> struct BackwardCells : CellArrays<T, GATES> {
    static constexpr bool backward = true;
    static constexpr uint32_t sent = GATES, products = 1;
    struct Fetched {
        float4 opened;
        float before;
        T gradient;
    };

    DEVICE float bias(Unit, uint32_t) const
    {
        return 0;
    }
    /* The forward pass is long enough ago for these to have left L2. */
    DEVICE void prefetch(uint32_t row, Unit unit) const
    {
        prefetch_line(this->opened(row, unit));
        prefetch_line(this->op.cells_before + this->of_state(row, unit));
    }
    DEVICE Fetched fetch(uint32_t row, Unit unit) const
    {
        uint32_t place = this->of_state(row, unit);
        return {__ldcg(this->opened(row, unit)), __ldcg(this->op.cells_before + place),
                __ldcg(static_cast<const T *>(this->op.gradient) + place)};
    }

    /* The gradients of the products with the state, and the one that the inputs' do not share. */
    struct Results {
        float to_send[sent];
        float of_candidate;
    };

    static DEVICE Results step(const Fetched &fetched, const float (&through)[products],
                               Carried &carried)
    {
        float4 open = fetched.opened;
        float whole = float(fetched.gradient) + through[0] + carried.state;
        if constexpr (GATES == GRU_GATES) {
            gru_gates of = gru_gradient({open.x, open.y, open.z}, open.w, fetched.before, whole);
            carried.state = whole * open.y;
            return {{of.reset, of.update, of.candidate * open.x}, of.candidate};
        } else {
            lstm_gates of = lstm_gradient({open.x, open.y, open.z, open.w}, fetched.before, whole,
                                          &carried.cell);
            return {{of.input, of.forget, of.candidate, of.output}, of.candidate};
        }
    }
    DEVICE void store(uint32_t row, Unit unit, const Results &results) const
    {
        static_assert(int(GRU_NEW) == int(LSTM_NEW));
        T *of_state = static_cast<T *>(this->op.state_gradient) +
                      (unit.direction * this->rows + row) * this->op.gate_pitch;
        UNROLLED
        for (uint32_t gate = 0; gate < GATES; gate++) {
            of_state[this->column(unit, gate)] = results.to_send[gate];
            *this->sum(row, unit, gate) =
                gate == GRU_NEW ? results.of_candidate : results.to_send[gate];
        }
    }
};

/* An item's rows, in the order in which one direction meets them. */
struct Walk {
    uint32_t first = 0, length = 0;
    int32_t onward = 1;

    Walk() = default;
    DEVICE Walk(const timeline &line, uint32_t item, bool reversed)
        : first(line.items[item].start), length(length_of(line, item)), onward(reversed ? -1 : 1)
    {
        first += reversed ? length - 1 : 0;
    }
    DEVICE uint32_t row(uint32_t time) const
    {
        return first + time * onward;
    }
};

/* Calls `work` with the op's cells. */
template <class T, class Work>
void with_cells(const queue &queue, const device_parameters &parameters, const recurrent_op &op,
                recurrent_pass pass, Work work)
{
    auto with_gates = [&](auto gates) {
        const CellArrays<T, gates> arrays = {
            op,         queue.timeline,
            parameters, static_cast<const T *>(parameters.weights) + op.state_weight,
            queue.rows, pass != RECURRENT_INFERENCE};
        if (pass == RECURRENT_BACKWARD)
            work(BackwardCells<T, gates>{arrays});
        else
            work(ForwardCells<T, gates>{arrays});
    };
    if (op.gates == GRU_GATES)
        with_gates(std::integral_constant<uint32_t, GRU_GATES>());
    else
        with_gates(std::integral_constant<uint32_t, LSTM_GATES>());
}

/* recurrent-cluster.cu: for bf16 on Hopper. */
constexpr uint32_t MOST_RESIDENT_UNITS = 512;
void recur_in_clusters(const queue &queue, const device_parameters &parameters,
                       const recurrent_op &op, recurrent_pass pass);

#endif
