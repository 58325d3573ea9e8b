/*
 * One step in time of a recurrent layer, for one item in one direction. The caller owns every
 * array.
 */
#ifndef NETWORK_CPU_RECURRENT_H
#define NETWORK_CPU_RECURRENT_H

#include <stddef.h>

/* The first two have `units` values for each gate, and the rest `units` in all. */
struct cell_row {
    float *gates;      /* the input's products; then the open gates; then the former's gradient */
    float *from_state; /* the state's products; then their gradient */
    float *before, *cell_before; /* the state, and an LSTM's cell */
    size_t units;
};

/* `state` receives the new state, and `cell` an LSTM's new cell. */
void gru_forward(struct cell_row row, float *state, float *cell);
void lstm_forward(struct cell_row row, float *state, float *cell);
/*
 * `carried` is the gradient that comes round the state's product and not through it: a GRU's of its
 * state, and an LSTM's of its cell. It is replaced by that for the step before.
 */
void gru_backward(struct cell_row row, const float *of_state, float *carried);
void lstm_backward(struct cell_row row, const float *of_state, float *carried);

#endif
