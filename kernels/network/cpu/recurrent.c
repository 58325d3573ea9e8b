#include "kernels/network/cpu/recurrent.h"

#include "kernels/common/simd.h"
#include "kernels/network/cells.h"

/* A unit's gates lie apart in one array, where the compiler cannot see that they never overlap. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

SHARED struct gru_gates load_gru(const float *at, size_t units)
{
    return (struct gru_gates){at[GRU_RESET * units], at[GRU_UPDATE * units], at[GRU_NEW * units]};
}

SHARED void store_gru(float *at, size_t units, struct gru_gates gates)
{
    at[GRU_RESET * units] = gates.reset;
    at[GRU_UPDATE * units] = gates.update;
    at[GRU_NEW * units] = gates.candidate;
}

SHARED struct lstm_gates load_lstm(const float *at, size_t units)
{
    return (struct lstm_gates){at[LSTM_INPUT * units], at[LSTM_FORGET * units],
                               at[LSTM_NEW * units], at[LSTM_OUTPUT * units]};
}

SHARED void store_lstm(float *at, size_t units, struct lstm_gates gates)
{
    at[LSTM_INPUT * units] = gates.input;
    at[LSTM_FORGET * units] = gates.forget;
    at[LSTM_NEW * units] = gates.candidate;
    at[LSTM_OUTPUT * units] = gates.output;
}

VECTORISED void gru_forward(struct cell_row row, float *state, float *cell)
{
    (void)cell;
    INDEPENDENT
    for (size_t i = 0; i < row.units; i++) {
        struct gru_gates sums = load_gru(row.gates + i, row.units);
        struct gru_gates from_state = load_gru(row.from_state + i, row.units);
        sums.reset += from_state.reset;
        sums.update += from_state.update;
        struct gru_gates gates = gru_open(sums, from_state.candidate);
        store_gru(row.gates + i, row.units, gates);
        state[i] = gru_state(gates, row.before[i]);
    }
}

VECTORISED void gru_backward(struct cell_row row, const float *of_state, float *carried)
{
    INDEPENDENT
    for (size_t i = 0; i < row.units; i++) {
        struct gru_gates gates = load_gru(row.gates + i, row.units);
        float whole = of_state[i] + carried[i];
        struct gru_gates gradient =
            gru_gradient(gates, row.from_state[GRU_NEW * row.units + i], row.before[i], whole);
        store_gru(row.gates + i, row.units, gradient);
        gradient.candidate *= gates.reset;
        store_gru(row.from_state + i, row.units, gradient);
        carried[i] = whole * gates.update;
    }
}

VECTORISED void lstm_forward(struct cell_row row, float *state, float *cell)
{
    for (size_t i = 0; i < LSTM_GATES * row.units; i++)
        row.gates[i] += row.from_state[i];
    INDEPENDENT
    for (size_t i = 0; i < row.units; i++) {
        struct lstm_gates gates = lstm_open(load_lstm(row.gates + i, row.units));
        store_lstm(row.gates + i, row.units, gates);
        cell[i] = lstm_cell(gates, row.cell_before[i]);
        state[i] = gates.output * hyperbolic_tangent(cell[i]);
    }
}

VECTORISED void lstm_backward(struct cell_row row, const float *of_state, float *carried)
{
    INDEPENDENT
    for (size_t i = 0; i < row.units; i++) {
        struct lstm_gates gradient = lstm_gradient(load_lstm(row.gates + i, row.units),
                                                   row.cell_before[i], of_state[i], &carried[i]);
        store_lstm(row.gates + i, row.units, gradient);
        store_lstm(row.from_state + i, row.units, gradient);
    }
}
