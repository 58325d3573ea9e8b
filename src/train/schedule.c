#include "train/schedule.h"

#include <math.h>

/* Newbob's two thresholds, on the relative fall in validation loss. */
static const double HALVING_GAIN = 0.01, STOPPING_GAIN = 0.001;

double schedule_rate(const struct settings *settings, const struct early_stopping *early_stopping,
                     uint64_t step, uint64_t steps)
{
    double rate = ldexp(settings->rate, -(int)early_stopping->halvings);
    if (step < settings->warmup)
        rate *= (double)(step + 1) / (double)settings->warmup;
    if (settings->schedule == SCHEDULE_COSINE)
        rate *= (1 + cos(M_PI * (double)step / (double)steps)) / 2;
    if (settings->schedule == SCHEDULE_LINEAR)
        rate *= 1 - (double)step / (double)steps;
    return rate;
}

struct update schedule_update(const struct settings *settings, double rate, uint64_t taken)
{
    double steps = (double)taken + 1;
    return (struct update){
        .rate = (float)rate,
        .momentum = (float)settings->momentum,
        .decay = (float)settings->decay,
        .mean_gain = (float)(1 / (1 - pow(settings->momentum, steps))),
        .root_gain = (float)(1 / sqrt(1 - pow(ADAM_SQUARE_MOMENTUM, steps))),
        .epsilon = ADAM_EPSILON,
    };
}

bool schedule_note_loss(const struct settings *settings, struct early_stopping *early_stopping,
                        double loss)
{
    bool best = loss < early_stopping->best_loss;
    double gain = best ? 1 - loss / early_stopping->best_loss : 0;
    early_stopping->best_loss = best ? loss : early_stopping->best_loss;
    early_stopping->gains += best;
    early_stopping->stale = best ? 0 : early_stopping->stale + 1;
    if (settings->patience && early_stopping->stale >= (double)settings->patience)
        early_stopping->stopped = true;
    if (settings->schedule == SCHEDULE_NEWBOB) {
        if (early_stopping->halvings > 0 && gain < STOPPING_GAIN)
            early_stopping->stopped = true;
        if (early_stopping->halvings > 0 || gain < HALVING_GAIN)
            early_stopping->halvings++;
    }
    return best;
}
