#include "dist/rounds.h"

#include <inttypes.h>
#include <math.h>

#include "dist/exchange.h"
#include "dist/state.h"
#include "model/store.h"
#include "train/validation.h"

/* The loss is smoothed over this many rows, so that an outlier is not taken for divergence. */
static const double FAIR_ROWS = 4096;
static const double SENDING_WORTH_TELLING = 2, LEAST_MOMENTUM = 0.1;

static bool is_over(const struct driver *driver)
{
    return driver->standing.round >= (double)driver->rounds ||
           driver->run.state.early_stopping.stopped;
}

/* The first round begins from no merge, so momentum cannot be what is wrong with it. */
static bool can_back_off(const struct driver *driver)
{
    return driver->standing.round > 0 && driver->standing.momentum > 0;
}

/* A loss can run away and yet stay finite, and then no worker would object. */
static bool has_run_away(struct driver *driver, const struct report *sum)
{
    struct standing *standing = &driver->standing;
    struct run_state *state = &driver->run.state;
    double loss = sum->loss / sum->rows;
    double share = fmin(1, sum->rows / fmin(FAIR_ROWS, (double)driver->run.train.rows));
    if (state->first_loss == 0)
        state->first_loss = loss;
    if (standing->best_loss == 0)
        standing->recent_loss = standing->best_loss = loss;
    standing->recent_loss += share * (loss - standing->recent_loss);
    standing->best_loss = fmin(standing->best_loss, standing->recent_loss);
    return standing->recent_loss > fmax(state->first_loss, 2 * standing->best_loss);
}

/* Workers also wait for the slowest among them, so sending must explain much of the wait. */
static void warn_of_link(struct driver *driver, const struct log_row *row)
{
    double sending = row->sending_seconds, training = row->training_seconds;
    double waiting = row->waiting_seconds;
    if (driver->warned_of_link || waiting < training / 2 ||
        !(sending > fmax(waiting / 2, SENDING_WORTH_TELLING)))
        return;
    driver->warned_of_link = true;
    warning("the link is the limit: an epoch took %.1f s to send, and %.1f s to train; "
            "%sfewer --rounds or --shards would send less",
            sending, training, driver->asked.width == FOUR_BITS ? "--bits 2, or " : "");
}

static int end_epoch(struct driver *driver)
{
    struct training *run = &driver->run;
    struct run_state *state = &run->state;
    struct standing *standing = &driver->standing;
    double epoch = standing->round * (double)run->settings->epochs / (double)driver->rounds;
    struct log_row row = training_take_row(run, epoch, state->rows > 0 ? standing->rate : NAN);
    row.training_seconds = standing->training_seconds;
    row.waiting_seconds = standing->waiting_seconds;
    row.sending_seconds = standing->exchange == EXCHANGE_UPDATES ? standing->sending_seconds : NAN;
    standing->training_seconds = standing->waiting_seconds = standing->sending_seconds = 0;
    warn_of_link(driver, &row);
    if (ensemble_put_state(run->ensemble) < 0 || validation_end_epoch(run, &row) < 0)
        return -1;
    run->clock = seconds_now(); /* as for a trainer, validation is no part of an epoch's seconds */
    return log_add(&state->log, &row);
}

static int count_round(struct driver *driver, const struct report *sum)
{
    struct training *run = &driver->run;
    struct run_state *state = &run->state;
    struct standing *standing = &driver->standing;
    if (sum->rows > 0 && has_run_away(driver, sum) && can_back_off(driver))
        return failure_as(STATUS_DIVERGED, "the loss has run away");
    uint64_t round = (uint64_t)++standing->round;
    state->step = part_of(run->total_steps, round, driver->rounds);
    state->rows += sum->rows;
    state->loss += sum->loss;
    state->correct += sum->correct;
    state->seconds += training_lap(run);
    standing->rate = sum->rows > 0 ? sum->rate : standing->rate;
    standing->training_seconds += sum->training_seconds / (double)driver->asked.shards;
    standing->waiting_seconds += sum->waiting_seconds / (double)driver->asked.shards;
    progress_update(&run->progress, round, path_of("loss %.4f", standing->recent_loss).text);

    /* Rounds may be few, and the first weights must not linger in the average. */
    if (run->settings->average > 0 && validation_follow_weights(run, round - 1) < 0)
        return -1;
    return driver_ends_epoch(driver, round) ? end_epoch(driver) : 0;
}

/* With a state from just before the round in which a worker was lost, a run always gets on. */
static bool is_time_to_save(const struct driver *driver)
{
    const struct training *run = &driver->run;
    /* By models it costs little, and a runner makes up for its own losses. */
    if (driver->standing.exchange == EXCHANGE_MODELS)
        return driver->store.lasting;
    return driver_round(driver).number == driver->lost_round ||
           seconds_now() - run->saved_at >= run->settings->checkpoint_seconds;
}

static int share_merge(struct driver *driver)
{
    if (!is_time_to_save(driver))
        return driver->exchange->scatter(driver, NULL);
    const char *draft = driver->store.draft.text;
    int result = folder_renew(draft) < 0 ? -1 : driver->exchange->scatter(driver, draft);
    if (result != 0)
        return result;
    if (state_save(driver, draft) < 0 ||
        store_keep(&driver->store, (uint64_t)driver->standing.round) < 0)
        return -1;
    driver->run.saved_at = seconds_now();
    return 0;
}

static int try_rounds(struct driver *driver)
{
    struct training *run = &driver->run;
    progress_start(&run->progress, "rounds", (uint64_t)driver->standing.round, driver->rounds);
    run->clock = run->saved_at = seconds_now();
    int result = driver->exchange->begin(driver);
    while (result == 0 && !is_over(driver)) {
        struct report sum = {0};
        if ((result = driver->exchange->gather(driver, &sum)) == 0 &&
            (result = count_round(driver, &sum)) == 0 && !is_over(driver))
            result = share_merge(driver);
    }
    driver->exchange->end(driver);
    driver->exchange_state = NULL;
    if (result != 0)
        return result;
    return ensemble_put_state(run->ensemble) < 0 ? -1 : training_finish(run);
}

/* From the very start, so that the result does not depend on when states were saved. */
static int back_off(struct driver *driver, const char *first, const char *round)
{
    struct training *run = &driver->run;
    double momentum = driver->standing.momentum / 2;
    momentum = momentum < LEAST_MOMENTUM ? 0 : momentum;
    warning("round %s diverged; starting again with --outer-momentum %g", round, momentum);
    store_forget(&driver->store);
    if (state_restore(driver, first) < 0)
        return -1;
    driver->standing.momentum = momentum;
    driver->lost_round = 0;
    if (state_save(driver, first) < 0)
        return -1;
    return run->settings->log ? log_open(&run->state.log, run->settings->log) : 0;
}

/* The state before the first round, to which the run may have to go back. */
static int save_first(struct driver *driver, const char *first)
{
    if (validation_begin(&driver->run) < 0 || folder_renew(first) < 0 ||
        state_save(driver, first) < 0)
        return -1;
    return model_save(&driver->run.model, path_of("%s/base.nnt", first).text);
}

int rounds_run(struct driver *driver)
{
    struct training *run = &driver->run;
    struct path first = path_of("%s/first", driver->store.scratch.text);
    if (save_first(driver, first.text) < 0 || state_restore(driver, first.text) < 0 ||
        (run->settings->log && log_open(&run->state.log, run->settings->log) < 0))
        return -1;
    for (int result; (result = try_rounds(driver)) != 0;) {
        struct fraction round = {smaller(driver_round(driver).number, driver->rounds),
                                 driver->rounds};
        if (result == ROUND_LOST) {
            driver->lost_round = round.number;
            result = state_restore(driver, first.text);
        } else if (error_status() == STATUS_DIVERGED) {
            struct short_text text = fraction_text(round);
            result = can_back_off(driver) ? back_off(driver, first.text, text.text)
                                          : failure_in("round %s", text.text);
        }
        if (result < 0)
            return -1;
    }
    return 0;
}
