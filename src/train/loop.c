/* The steps of a run: blocks within epochs, the log's rows, and checkpoints. */
#include "train/run.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "train/validation.h"

/* A run has diverged once an epoch's mean loss is bound to be this many times the first. */
static const double DIVERGED_GROWTH = 100;
static const double STRIDE_SECONDS = 0.1, LEAST_STATISTICS_RATE = 0.1;
static const double SECONDS_TO_FORETELL = 5, MINUTES_WORTH_TELLING = 2;
enum { FAIR_SAMPLE = 1024 };
enum purpose { FOR_STRIPES, FOR_ORDER, FOR_NOISE };

static uint64_t key_for(const struct training *run, enum purpose purpose, uint64_t number)
{
    return random_bits(random_bits(run->key, purpose), number);
}

/* Where a step falls in the data. */
struct place {
    uint64_t epoch, block;
    uint64_t serial;    /* of the block in the whole run; data that is one block is always 0 */
    uint64_t block_end; /* the first step that needs another block */
    uint32_t first, count;
};

static struct place place_of(const struct training *run, uint64_t step)
{
    const struct feed *feed = &run->train;
    uint64_t row = step % run->epoch_steps * run->batch;
    struct place place = {
        .epoch = step / run->epoch_steps,
        .block = row / feed->block_rows,
        .block_end = run->end_step,
        .first = row % feed->block_rows,
        .count = smaller(run->batch, feed->rows - row),
    };
    if (feed->block_count > 1) {
        uint64_t end = smaller((place.block + 1) * feed->block_rows / run->batch, run->epoch_steps);
        place.serial = place.epoch * feed->block_count + place.block;
        place.block_end = smaller(place.epoch * run->epoch_steps + end, run->end_step);
    }
    return place;
}

static int load(struct training *run, const struct feed *feed, size_t slot, struct place place)
{
    struct block_buffer *buffer = &run->buffers[slot];
    if (run->loaded[slot] == place.serial + 1)
        return 0;
    run->loaded[slot] = place.serial + 1;
    if (feed_pack(feed, buffer, place.block, key_for(run, FOR_STRIPES, place.epoch)) < 0)
        return -1;
    enum rows_wanted wanted = slot == VALID_SLOT ? ROWS_HELD_OUT : ROWS_KEPT;
    return ensemble_load(run->ensemble, slot, &buffer->block,
                         run->settings->holdout > 0 ? wanted : ROWS_ALL);
}

static int load_for_step(struct training *run, uint64_t step)
{
    struct place place = place_of(run, step);
    return load(run, &run->train, place.serial % 2, place);
}

int training_load_to_validate(struct training *run, const struct feed *feed, uint64_t block)
{
    return load(run, feed, VALID_SLOT, (struct place){.block = block, .serial = block});
}

int training_diverged(const struct training *run, const char *what, double loss)
{
    return failure_as(STATUS_DIVERGED,
                      "training diverged at step %" PRIu64 " (epoch %" PRIu64 "): the %s is %g; "
                      "try a lower --rate, --warmup or --clip%s",
                      run->state.step, divide_up(run->state.step, run->epoch_steps), what,
                      fabs(loss),
                      model_find(&run->model, &norm_layer) || run->model.encoder.field_count
                          ? ""
                          : ", or a norm layer");
}

/*
 * For a sum that will be over `rows`. A few rows may hold an outlier, so they get a sample's room.
 */
static bool is_sane(const struct training *run, double loss_sum, uint64_t rows)
{
    rows = smaller(larger(rows, FAIR_SAMPLE), run->train.rows);
    return loss_sum <= DIVERGED_GROWTH * fmax(1, run->state.first_loss) * (double)rows &&
           isfinite(loss_sum);
}

double training_rate(const struct training *run, uint64_t step)
{
    return schedule_rate(run->settings, &run->state.early_stopping, step, run->total_steps);
}

/* `ahead` steps from now. */
static struct step plan_step(const struct training *run, size_t ahead)
{
    uint64_t step = run->state.step + ahead;
    struct place place = place_of(run, step);
    /* A young model's statistics are plain means; a short batch has less of a say in them. */
    double age = (double)(run->model.lineage.steps + ahead);
    double share = fmax(LEAST_STATISTICS_RATE, 1 / (age + 1)) * place.count / (double)run->batch;
    /* Muon's steps have one length, however few rows point the way. */
    double rate = training_rate(run, step);
    if (run->model.optimizer == OPTIMIZER_MUON)
        rate *= place.count / (double)run->batch;
    return (struct step){
        .slot = place.serial % 2,
        .first = place.first,
        .count = place.count,
        .training = true,
        .order_key = key_for(run, FOR_ORDER, place.epoch * run->train.block_count + place.block),
        .noise_key = key_for(run, FOR_NOISE, step),
        .epoch = place.epoch,
        .statistics_rate = (float)share,
        .update = schedule_update(run->settings, rate, run->model.optimizer_steps + ahead),
    };
}

static int count_step(struct training *run, const struct step *step, struct score score)
{
    struct run_state *state = &run->state;
    double mean_loss = (double)score.loss / step->count;
    if (state->step++ == run->first_step && state->first_loss == 0)
        state->first_loss = mean_loss;
    state->rows += step->count;
    state->loss += score.loss;
    state->correct += score.correct;
    run->model.optimizer_steps++;
    run->model.lineage.steps++;
    run->model.lineage.rows += step->count;
    uint64_t round_rows = (run->end_step - run->first_step) * run->batch;
    return is_sane(run, state->loss, round_rows) ? 0 : training_diverged(run, "loss", mean_loss);
}

static uint64_t rows_before(const struct training *run, uint64_t step)
{
    return step / run->epoch_steps * run->train.rows + step % run->epoch_steps * run->batch;
}

static void show_progress(struct training *run)
{
    const struct run_state *state = &run->state;
    char note[128];
    snprintf(note, sizeof note, "epoch %" PRIu64 "/%zu, loss %.4f",
             divide_up(state->step, run->epoch_steps), run->settings->epochs,
             state->loss / state->rows);
    progress_update(&run->progress, rows_before(run, state->step), note);
}

/* A model that brings its own options is the same on any machine, and may be slow on this one. */
static void foretell(struct training *run)
{
    double passed = seconds_now() - run->progress.started;
    if (!run->model.training || run->foretold || passed < SECONDS_TO_FORETELL)
        return;
    double done = (double)(rows_before(run, run->state.step) - run->progress.first);
    double minutes = passed / done * (double)(run->progress.total - run->progress.first) / 60;
    run->foretold = true;
    if (minutes >= MINUTES_WORTH_TELLING && !run->settings->round.count)
        warning("%zu epochs will take %s %.0f minutes here; fewer --epochs%s would be quicker",
                run->settings->epochs, run->settings->patience ? "at most about" : "about", minutes,
                run->table->device_info().gpus || run->train.items ? "" : ", or nn-train-gpu,");
}

/* An epoch's seconds are those spent training and waiting for blocks, and on nothing else. */
double training_lap(struct training *run)
{
    double before = run->clock;
    run->clock = seconds_now();
    return run->clock - before;
}

static int take_steps(struct training *run, size_t count)
{
    for (size_t i = 0; i < count; i++)
        run->steps[i] = plan_step(run, i);
    if (ensemble_train(run->ensemble, run->steps, count, run->scores) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (count_step(run, &run->steps[i], run->scores[i]) < 0)
            return -1;

    double seconds = training_lap(run);
    run->state.seconds += seconds;
    while (count >= run->stride && run->stride < MOST_STEPS_AT_ONCE &&
           seconds / (double)count * (double)run->stride < STRIDE_SECONDS)
        run->stride *= 2;
    foretell(run);
    show_progress(run);
    return 0;
}

int training_swap_weights(struct training *run, float *others)
{
    if (ensemble_get_state(run->ensemble) < 0)
        return -1;
    for (size_t i = 0; i < run->model.weight_count; i++) {
        float other = others[i];
        others[i] = run->model.weights[i];
        run->model.weights[i] = other;
    }
    return ensemble_put_state(run->ensemble);
}

struct log_row training_take_row(struct training *run, double epoch, double rate)
{
    struct run_state *state = &run->state;
    struct log_row row = {
        .epoch = epoch,
        .rate = rate,
        .loss = state->loss / state->rows,
        .accuracy = training_has_accuracy(run) ? state->correct / state->rows : NAN,
        .seconds = state->seconds,
        .rows_per_second = state->rows / state->seconds,
    };
    run_state_clear_sums(state);
    return row;
}

/* Also at the end of a round, which may be part of the way through an epoch. */
static int finish_epoch(struct training *run)
{
    struct run_state *state = &run->state;
    struct log_row row = training_take_row(run, (double)state->step / (double)run->epoch_steps,
                                           training_rate(run, state->step - 1));
    return validation_end_epoch(run, &row) < 0 ? -1 : log_add(&state->log, &row);
}

static int check_unchanged(struct training *run)
{
    return dataset_check_unchanged(&run->train.data) < 0
               ? -1
               : dataset_check_unchanged(&run->valid.data);
}

static int save(struct training *run)
{
    if (check_unchanged(run) < 0 || ensemble_get_state(run->ensemble) < 0 ||
        checkpoint_save(&run->state, run->settings->checkpoint) < 0)
        return -1;
    run->saved_at = seconds_now();
    return 0;
}

static bool is_over(const struct training *run)
{
    return run->state.step == run->end_step || run->state.early_stopping.stopped;
}

/* What a trainer that is alone does between steps. For a worker, it is the driver that does. */
static int keep_books(struct training *run)
{
    const struct settings *settings = run->settings;
    uint64_t step = run->state.step;
    bool epoch_over = step % run->epoch_steps == 0 || step == run->end_step;
    if (settings->average > 0 && (epoch_over || step % run->average_steps == 0) &&
        validation_follow_weights(run, step / run->average_steps) < 0)
        return -1;
    bool due = epoch_over || run->clock - run->saved_at >= settings->checkpoint_seconds;
    if ((epoch_over && finish_epoch(run) < 0) || (due && settings->checkpoint && save(run) < 0))
        return -1;
    training_lap(run);
    return 0;
}

static int train_on_block(void *context)
{
    struct training *run = context;
    const uint64_t *step = &run->state.step;
    while (*step < run->block_end && !is_over(run) && !*run->interruption) {
        uint64_t pause = smaller(round_up(*step + 1, run->epoch_steps), run->block_end);
        if (run->settings->average > 0)
            pause = smaller(pause, round_up(*step + 1, run->average_steps));
        if (take_steps(run, smaller(pause - *step, run->stride)) < 0 ||
            (run->role == ROLE_ALONE && keep_books(run) < 0))
            return -1;
    }
    return 0;
}

static int load_next_block(void *context)
{
    struct training *run = context;
    return run->block_end < run->end_step ? load_for_step(run, run->block_end) : 0;
}

/*
 * No later step's loss would show the harm that the last step did, so some rows are scored again.
 */
static int check_last_step(struct training *run)
{
    /* An epoch's last block may hold a single row, but its first is full. */
    uint64_t step = run->state.step - 1;
    if (place_of(run, step).block + 1 == run->train.block_count)
        step -= step % run->epoch_steps;
    size_t rows =
        smaller(larger(run->batch, FAIR_SAMPLE), smaller(run->train.block_rows, run->train.rows));
    struct totals_of_rows totals = {0};
    if (load_for_step(run, step) < 0 ||
        ensemble_score(run->ensemble, place_of(run, step).serial % 2, rows, &totals) < 0)
        return -1;
    return is_sane(run, totals.loss, rows)
               ? 0
               : training_diverged(run, "loss", totals.loss / totals.rows);
}

/* Swaps in the weights that are kept aside, and gives their loss on the first block. */
static int swap_and_score(struct training *run, double *mean_loss)
{
    struct totals_of_rows totals = {0};
    if (training_swap_weights(run, run->untrained) < 0 || load_for_step(run, 0) < 0 ||
        ensemble_score(run->ensemble, 0, SIZE_MAX, &totals) < 0)
        return -1;
    *mean_loss = totals.loss / totals.rows;
    return 0;
}

static int warn_if_nothing_was_learnt(struct training *run)
{
    const struct run_state *state = &run->state;
    if (settings_keep_best(run->settings) && state->early_stopping.gains == 0) {
        warning("no epoch lowered the validation loss, so the weights are as they were");
        return 0;
    }
    if (!run->untrained || settings_keep_best(run->settings) || state->step < STEPS_TO_LEARN ||
        log_row(&state->log, state->log.count - 1).loss <= 0.99 * state->first_loss)
        return 0;
    /* The first batch may just have been easy, so both models are tried on the same many rows. */
    double before, after;
    if (swap_and_score(run, &before) < 0 || swap_and_score(run, &after) < 0)
        return -1;
    if (after > 0.999 * before)
        warning("the loss did not fall (%.4g at first, %.4g at the end); try another --rate",
                before, after);
    return 0;
}

int training_finish(struct training *run)
{
    const struct settings *settings = run->settings;
    if (check_unchanged(run) < 0)
        return -1;
    if (run->state.step > run->first_step && !settings_keep_best(settings) &&
        check_last_step(run) < 0)
        return -1;
    if (warn_if_nothing_was_learnt(run) < 0)
        return -1;
    run->model.first_loss = run->state.first_loss;
    if (settings->round.number == settings->round.count)
        run->model.moments = NULL;
    if (settings_keep_best(settings))
        model_copy_state(&run->model, &run->state.best);
    else if (settings->average > 0)
        memcpy(run->model.weights, run->state.average.weights,
               run->model.weight_count * sizeof(float));
    else
        return ensemble_get_state(run->ensemble);
    return 0;
}

int training_advance(struct training *run, uint64_t end)
{
    const uint64_t *step = &run->state.step;
    if (*step < end && !is_over(run) && load_for_step(run, *step) < 0)
        return -1;
    training_lap(run);
    while (*step < end && !is_over(run) && !*run->interruption) {
        run->block_end = smaller(place_of(run, *step).block_end, end);
        if (pool_run_pair(run->pair, train_on_block, load_next_block, run) < 0)
            return -1;
    }
    return 0;
}

int training_run(struct training *run)
{
    if (validation_begin(run) < 0)
        return -1;
    if (!is_over(run))
        progress_start(&run->progress, "rows", rows_before(run, run->state.step),
                       rows_before(run, run->end_step));
    run->saved_at = seconds_now();
    if (training_advance(run, run->end_step) < 0)
        return -1;
    if (!is_over(run))
        return save(run);
    return training_finish(run) < 0 ? -1 : 1;
}
