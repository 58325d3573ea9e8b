/*
 * One step of a GRU's or an LSTM's unit, and the way back. A gate's sum is of its products with the
 * input and with the state, but a GRU's candidate keeps the two apart.
 */
#ifndef NETWORK_CELLS_H
#define NETWORK_CELLS_H

#include "kernels/network/activation.h"

enum { MOST_UNITS = 4096 };
enum { GRU_RESET, GRU_UPDATE, GRU_NEW, GRU_GATES };
enum { LSTM_INPUT, LSTM_FORGET, LSTM_NEW, LSTM_OUTPUT, LSTM_GATES };

struct gru_gates {
    float reset, update, candidate;
};

struct lstm_gates {
    float input, forget, candidate, output;
};

SHARED struct gru_gates gru_open(struct gru_gates sums, float candidate_from_state)
{
    float reset = sigmoid(sums.reset);
    struct gru_gates gates = {reset, sigmoid(sums.update),
                              hyperbolic_tangent(sums.candidate + reset * candidate_from_state)};
    return gates;
}

SHARED float gru_state(struct gru_gates gates, float before)
{
    return gates.candidate + gates.update * (before - gates.candidate);
}

/* Of the sums. That of `candidate_from_state` is the candidate's times the reset gate. */
SHARED struct gru_gates gru_gradient(struct gru_gates gates, float candidate_from_state,
                                     float before, float of_state)
{
    float candidate = of_state * (1 - gates.update) * (1 - gates.candidate * gates.candidate);
    struct gru_gates gradient = {
        candidate * candidate_from_state * gates.reset * (1 - gates.reset),
        of_state * (before - gates.candidate) * gates.update * (1 - gates.update), candidate};
    return gradient;
}

SHARED struct lstm_gates lstm_open(struct lstm_gates sums)
{
    struct lstm_gates gates = {sigmoid(sums.input), sigmoid(sums.forget),
                               hyperbolic_tangent(sums.candidate), sigmoid(sums.output)};
    return gates;
}

SHARED float lstm_cell(struct lstm_gates gates, float before)
{
    return gates.forget * before + gates.input * gates.candidate;
}

/*
 * Of the sums. `*of_cell` comes as that of the cell after the step, and leaves as that before it.
 */
SHARED struct lstm_gates lstm_gradient(struct lstm_gates gates, float before, float of_state,
                                       float *of_cell)
{
    float squashed = hyperbolic_tangent(lstm_cell(gates, before));
    float cell = *of_cell + of_state * gates.output * (1 - squashed * squashed);
    struct lstm_gates gradient = {cell * gates.candidate * gates.input * (1 - gates.input),
                                  cell * before * gates.forget * (1 - gates.forget),
                                  cell * gates.input * (1 - gates.candidate * gates.candidate),
                                  of_state * squashed * gates.output * (1 - gates.output)};
    *of_cell = cell * gates.forget;
    return gradient;
}

#endif
