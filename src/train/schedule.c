#include "train/schedule.h"

#include <math.h>

/* Newbob's two thresholds, on the relative fall in validation loss. */
static const double HALVING_GAIN = 0.01, STOPPING_GAIN = 0.001;

double schedule_rate(const struct settings *settings, const struct verdicts *verdicts,
                     uint64_t step, uint64_t steps)
{
    double rate = ldexp(settings->rate, -(int)verdicts->halvings);
    if (step < settings->warmup)
        rate *= (double)(step + 1) / (double)settings->warmup;
    if (settings->schedule == SCHEDULE_COSINE)
        rate *= (1 + cos(M_PI * (double)step / (double)steps)) / 2;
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
    };
}

bool schedule_judge(const struct settings *settings, struct verdicts *verdicts, double loss)
{
    bool best = loss < verdicts->best_loss;
    double gain = best ? 1 - loss / verdicts->best_loss : 0;
    verdicts->best_loss = best ? loss : verdicts->best_loss;
    verdicts->gains += best;
    verdicts->stale = best ? 0 : verdicts->stale + 1;
    if (settings->patience && verdicts->stale >= (double)settings->patience)
        verdicts->stopped = true;
    if (settings->schedule == SCHEDULE_NEWBOB) {
        if (verdicts->halvings > 0 && gain < STOPPING_GAIN)
            verdicts->stopped = true;
        if (verdicts->halvings > 0 || gain < HALVING_GAIN)
            verdicts->halvings++;
    }
    return best;
}
