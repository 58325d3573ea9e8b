#include "train/validation.h"

#include <math.h>

static int validate(struct training *run, struct log_row *row)
{
    const struct feed *feed = run->settings->valid ? &run->valid : &run->train;
    struct totals_of_rows totals = {0};
    for (uint64_t block = 0; block < feed->block_count; block++)
        if (training_load_to_validate(run, feed, block) < 0 ||
            ensemble_score(run->ensemble, VALID_SLOT, SIZE_MAX, &totals) < 0)
            return -1;
    if (totals.rows == 0)
        return failure("%s: has too few rows to hold any out; lower --holdout to 0",
                       feed->data.reader.name);
    double loss = totals.loss;
    row->valid_loss = loss / (totals.rows - (double)feed->unknown_class_rows);
    row->valid_accuracy = training_has_accuracy(run) ? totals.correct / totals.rows : NAN;
    if (!isfinite(loss) && run->state.step == 0)
        return failure("%s: the model overflows on it", feed->data.reader.name);
    return isfinite(loss) ? 0 : training_diverged(run, "validation loss", loss);
}

int validation_begin(struct training *run)
{
    struct log_row untrained;
    if (run->state.step > 0 || !settings_keep_best(run->settings))
        return 0;
    if (validate(run, &untrained) < 0)
        return -1;
    run->state.early_stopping.best_loss = untrained.valid_loss;
    return 0;
}

/* Each time the average moves less, so that it always spans about the same share of the run. */
int validation_follow_weights(struct training *run, uint64_t times)
{
    float share = (float)(1 / (1 + run->settings->average * (double)times));
    float *average = run->state.average.weights;
    if (ensemble_get_state(run->ensemble) < 0)
        return -1;
    for (size_t i = 0; i < run->model.weight_count; i++)
        average[i] += share * (run->model.weights[i] - average[i]);
    return 0;
}

/* With --average, it is the average that is validated, and kept if it is the best. */
int validation_end_epoch(struct training *run, struct log_row *row)
{
    const struct settings *settings = run->settings;
    struct run_state *state = &run->state;
    row->valid_loss = row->valid_accuracy = NAN;
    if (!settings_validate(settings))
        return 0;
    if ((settings->average > 0 && training_swap_weights(run, state->average.weights) < 0) ||
        validate(run, row) < 0)
        return -1;
    bool best = settings_keep_best(settings) &&
                schedule_note_loss(settings, &state->early_stopping, row->valid_loss);
    if (best) {
        if (ensemble_get_state(run->ensemble) < 0)
            return -1;
        model_copy_state(&state->best, &run->model);
    }
    if (settings->average > 0 && training_swap_weights(run, state->average.weights) < 0)
        return -1;
    if (best || settings->schedule != SCHEDULE_NEWBOB)
        return 0;
    model_copy_state(&run->model, &state->best);
    return ensemble_put_state(run->ensemble);
}
