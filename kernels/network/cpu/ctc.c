/* A path's states are the transcript's units, with a blank before, between and after them. */
#include "kernels/network/cpu/ctc.h"

#include <stdbool.h>

static const double NEGLIGIBLE = -25; /* as a logarithm, beside 1 */

static int32_t column_of(const struct ctc_item *item, size_t state)
{
    return state % 2 ? item->units[state / 2].label : item->blank;
}

/* Whether a path may come to a state from two before it, passing over a blank. */
static bool is_reached_by_skip(const struct ctc_item *item, size_t state)
{
    return state % 2 && state > 1 && column_of(item, state) != column_of(item, state - 2);
}

static double log_sum(double a, double b, double c)
{
    double most = a > b ? a : b, one = a > b ? b : a, other = c > most ? most : c;
    most = c > most ? c : most;
    float rest = (one - most > NEGLIGIBLE ? expf((float)(one - most)) : 0) +
                 (other - most > NEGLIGIBLE ? expf((float)(other - most)) : 0);
    return rest > 0 ? most + logf(1 + rest) : most;
}

static double sum_forward(const struct ctc_item *item, double *alphas, size_t states)
{
    for (size_t state = 0; state < states; state++)
        alphas[state] = state < 2 ? item->log_probabilities[column_of(item, state)] : -INFINITY;
    for (size_t row = 1; row < item->rows; row++, alphas += states) {
        const float *emitted = item->log_probabilities + row * item->columns;
        for (size_t state = 0; state < states; state++)
            alphas[states + state] =
                emitted[column_of(item, state)] +
                log_sum(alphas[state], state ? alphas[state - 1] : -INFINITY,
                        is_reached_by_skip(item, state) ? alphas[state - 2] : -INFINITY);
    }
    return log_sum(alphas[states - 1], states > 1 ? alphas[states - 2] : -INFINITY, -INFINITY);
}

double ctc_loss(const struct ctc_item *item, double *scratch, float *gradient, float factor)
{
    size_t states = 2 * item->unit_count + 1;
    double *betas = scratch, *later = betas + states, *alphas = later + states;
    double total = sum_forward(item, alphas, states);
    for (size_t state = 0; state < states; state++)
        betas[state] = state + 2 >= states ? 0 : -INFINITY;
    for (size_t row = item->rows; gradient && row-- > 0;) {
        for (size_t state = 0; state < states; state++) {
            size_t place = row * item->columns + column_of(item, state);
            double share = alphas[row * states + state] + betas[state] - total;
            if (share > NEGLIGIBLE)
                gradient[place] -= factor * expf((float)share);
            later[state] = betas[state] + item->log_probabilities[place];
        }
        for (size_t state = 0; state < states; state++) {
            bool skips = state + 2 < states && is_reached_by_skip(item, state + 2);
            betas[state] = log_sum(later[state], state + 1 < states ? later[state + 1] : -INFINITY,
                                   skips ? later[state + 2] : -INFINITY);
        }
    }
    return -total;
}
