/* Everything that a run does before its first step, and after its last. */
#include "train/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "model/cuts.h"
#include "model/store.h"
#include "train/features.h"
#include "train/items.h"

/*
 * A model's own options are for all its layers. These have no augmentation, so the body runs once.
 */
static const char LAST_LAYER_TRAINING[] = "--epochs 40 --batch 64 --rate 0.005 --decay 0.01";
/* Outputs that are computed once may always be as wide as this, and otherwise as the rows. */
enum { SMALL_FEATURES = 1 << 13 };

static int open_training_data(struct training *run)
{
    struct feed *feed = &run->train;
    if (feed_open(feed, &run->model, run->data_paths, run->data_count) < 0)
        return -1;
    const char *name = run->data_count > 1 && run->role != ROLE_DRIVER ? "the training data"
                                                                       : feed->data.reader.name;
    if (feed->unknown_class)
        return failure("%s: has the class '%s', which the model lacks; nn-init makes one with it",
                       name, feed->unknown_class);
    if (model_takes_items(&run->model) && items_list(feed) < 0)
        return -1;
    /* A round's worker may well get an empty shard; it hands the model back with no weight. */
    return feed->rows == 0 && !run->settings->round.count ? failure("%s: has no rows", name) : 0;
}

static int open_validation_data(struct training *run)
{
    struct feed *feed = &run->valid;
    if (feed_open(feed, &run->model, (char *const *)&run->settings->valid, 1) < 0)
        return -1;
    const char *name = feed->data.reader.name;
    if (feed->rows == feed->unknown_class_rows)
        return failure("%s: has no rows%s", name, feed->rows ? " of the model's classes" : "");
    if (model_takes_items(&run->model) && items_list(feed) < 0)
        return -1;
    if (feed->unknown_class_items) {
        warning("%s: %zu items are left out, for the model lacks a class of theirs, such as '%s'",
                name, feed->unknown_class_items, feed->unknown_class);
        feed->unknown_class_rows = 0;
    }
    if (feed->unknown_class_items && feed->unknown_class_items == feed->data.item_count)
        return failure("%s: has no items of the model's classes", name);
    if (feed->unknown_class_rows)
        warning("%s: %" PRIu64
                " rows count as wrong, for the model lacks their class, such as '%s'",
                name, feed->unknown_class_rows, feed->unknown_class);
    return 0;
}

static int preset(struct training *run, option_set given)
{
    const char *freeze = run->settings->freeze, *options = run->model.training;
    if (freeze && strcmp(freeze, "body") == 0 && !model_takes_items(&run->model))
        options = LAST_LAYER_TRAINING;
    if (options && options_preset(run->command, given, options, &run->preset) < 0)
        return failure("%s: its training options do not suit this release: %s", run->model_path,
                       run->model.training);
    return 0;
}

/* A model's rate, momentum and decay are for its own optimiser, and may be ruin for another. */
static int preset_for_optimizer(struct training *run)
{
    struct settings *settings = run->settings, asked = *settings;
    settings->optimizer = OPTIMIZER_ADAMW;
    if (preset(run, 0) < 0)
        return -1;
    int own = settings->optimizer;
    *settings = asked;
    if (preset(run, run->given) < 0)
        return -1;
    if (settings->optimizer != own) {
        settings->rate = asked.rate;
        settings->momentum = asked.momentum;
        settings->decay = asked.decay;
        run->preset &= ~options_named(run->command, "rate momentum decay");
    }
    return 0;
}

/* Validation data takes the place of a holdout, and rounds must be known in advance. */
static int take_model_defaults(struct training *run)
{
    struct settings *settings = run->settings, asked = *settings;
    if (preset_for_optimizer(run) < 0)
        return -1;
    if (asked.mirror)
        settings->mirror = asked.mirror;
    if (settings->valid || settings->round.count)
        settings->holdout = asked.holdout;
    if (settings->round.count || !settings_validate(settings))
        settings->patience = asked.patience;
    if (settings->round.count)
        settings->average = asked.average;
    return settings_check(settings);
}

static int freeze_layers(struct training *run)
{
    struct layer_range range;
    const char *text = run->settings->freeze;
    if (text &&
        (layer_range_parse(&run->model, text, &range) < 0 || model_freeze(&run->model, range) < 0))
        return failure_in("--freeze");
    return 0;
}

static int read_inputs(void *context)
{
    struct training *run = context;
    const struct settings *settings = run->settings;
    if ((!run->model.weights && model_load(&run->model, run->model_path) < 0) ||
        take_model_defaults(run) < 0 || freeze_layers(run) < 0 ||
        settings_check_model(settings, &run->model) < 0 || open_training_data(run) < 0 ||
        (settings->valid && open_validation_data(run) < 0))
        return -1;
    if (!settings->class_weights)
        return 0;
    const struct names *classes = &run->model.classes;
    run->class_weights = allocate(classes->count, sizeof *run->class_weights);
    if (!run->class_weights)
        return -1;
    return settings_weigh_classes(settings, classes, run->train.class_rows, run->class_weights);
}

static int init_device(void *context)
{
    const struct training *run = context;
    return run->table->init_device();
}

static int plan_steps(struct training *run)
{
    const struct settings *settings = run->settings;
    bool whole = !settings->round.count || run->role == ROLE_WORKER;
    struct fraction round = whole ? (struct fraction){1, 1} : settings->round;
    run->batch = larger(smaller(settings->batch, run->train.rows), 1);
    run->epoch_steps = divide_up(run->train.rows, run->batch);
    run->total_steps = run->epoch_steps * settings->epochs;
    run->average_steps = smaller(larger(run->epoch_steps / 8, 4), 256);
    run->stride = 1;
    run->first_step = part_of(run->total_steps, round.number - 1, round.count);
    run->end_step = part_of(run->total_steps, round.number, round.count);

    for (size_t i = 0; run->batch == 1 && run->train.rows && i < run->model.layer_count; i++) {
        const struct layer *layer = &run->model.layers[i];
        struct extent image = extent_of(&layer->input->shape);
        if (layer->type == &batchnorm_layer && image.height * image.width == 1 &&
            !layer->parameters->frozen)
            return failure("layer %zu, batchnorm, learns nothing from batches of one row", i + 1);
    }
    return 0;
}

static int begin_lineage(struct training *run)
{
    struct model *model = &run->model;
    struct lineage *lineage = &model->lineage;
    const struct reader *reader = &run->train.data.reader;
    *lineage = (struct lineage){lineage->origin, model_hash(model), reader->fingerprint,
                                .steps = lineage->steps, .round = run->settings->round};
    if (reader->shard && !fraction_parse(reader->shard, &lineage->shard))
        return failure("%s: 'shard=%s' is not K/N", reader->name, reader->shard);
    run->key = random_bits(run->settings->seed, lineage->shard.number);
    model->outer_momentum = NULL; /* nn-merge takes it from the parent */
    if (run->role == ROLE_DRIVER) {
        model->moments = NULL;
        lineage->shard = (struct fraction){0};
        return 0;
    }
    return lineage->round.number > 1 ? 0 : model_start_optimizer(model, run->settings->optimizer);
}

/* The model's arena owns the copy's arrays. */
static int make_copy(struct model *copy, struct model *model, bool with_moments)
{
    size_t moments = with_moments && model->moments ? model_moment_count(model) : 0;
    float *arrays = arena_allocate(&model->arena, model->weight_count + moments, sizeof *arrays);
    if (!arrays)
        return -1;
    *copy = *model;
    copy->weights = arrays;
    copy->moments = moments ? arrays + model->weight_count : NULL;
    model_copy_state(copy, model);
    return 0;
}

/* Kept where the run is long enough to be expected to learn. */
static int keep_untrained(struct training *run)
{
    struct model *model = &run->model;
    if (model->lineage.steps > 0 || run->settings->round.count || run->end_step < STEPS_TO_LEARN)
        return 0;
    run->untrained = arena_allocate(&model->arena, model->weight_count, sizeof *model->weights);
    if (!run->untrained)
        return -1;
    memcpy(run->untrained, model->weights, model->weight_count * sizeof *model->weights);
    return 0;
}

static int begin_state(struct training *run)
{
    const struct settings *settings = run->settings;
    struct run_state *state = &run->state;
    state->model = &run->model;
    state->step = run->first_step;
    state->first_loss = run->model.first_loss;
    state->log.timed = run->role == ROLE_DRIVER;
    settings_format(settings, &state->identity);
    if (run->role != ROLE_WORKER) /* which is given the model as it has become */
        meta_set(&state->identity, "input.model", "%" PRIu64, run->model.lineage.parent);
    meta_set(&state->identity, "input.data", "%" PRIu64, run->model.lineage.data);
    meta_set(&state->identity, "input.validation data", "%" PRIu64,
             run->valid.data.reader.fingerprint);
    /* Newbob rolls back the optimiser too; early stopping needs only the weights. */
    bool newbob = settings->schedule == SCHEDULE_NEWBOB;
    if ((settings_keep_best(settings) && make_copy(&state->best, &run->model, newbob) < 0) ||
        (settings->average > 0 && make_copy(&state->average, &run->model, false) < 0))
        return -1;
    if (!settings->checkpoint)
        return 0;
    if (checkpoint_load(state, settings->checkpoint) < 0)
        return -1;
    if (state->step < run->first_step || state->step > run->end_step)
        return failure("%s: its step is outside the run", settings->checkpoint);
    return run->role == ROLE_WORKER ? 0 : output_probe(settings->checkpoint, OUTPUT_BINARY);
}

/* Products see their inputs in 8 bits. Without norm, a year or a pressure would be a constant. */
static int choose_precision(struct training *run)
{
    size_t place;
    run->precision = run->settings->precision;
    if (run->precision == PRECISION_FP32 || model_find(&run->model, &norm_layer) ||
        run->model.encoder.field_count)
        return 0;
    int found = feed_find_lost_in_bf16(&run->train, &place);
    if (found > 0 && run->precision == PRECISION_BF16)
        return failure("%s: value %zu varies too little for its size to be trained on in bf16; "
                       "use a norm layer, or --precision fp32",
                       run->train.data.reader.name, place + 1);
    run->precision = found ? PRECISION_FP32 : run->precision;
    return found < 0 ? -1 : 0;
}

static int prepare_feeds(struct training *run, struct backend_setup *setup)
{
    const struct settings *settings = run->settings;
    if (settings->freeze && !settings_augment(settings) && run->role != ROLE_DRIVER)
        setup->first_layer = model_fixed_layers(
            &run->model, larger(shape_size(&run->model.schema.shape), SMALL_FEATURES));
    if (setup->first_layer && (features_compute(&run->train, run->table, setup) < 0 ||
                               features_compute(&run->valid, run->table, setup) < 0))
        return -1;
    feed_plan(&run->train, run->batch, settings->memory, true);
    if (settings->valid)
        feed_plan(&run->valid, run->batch, settings->memory, false);
    if (items_make_room(&run->train, run->batch, setup) < 0 ||
        items_make_room(&run->valid, run->batch, setup) < 0)
        return -1;
    setup->batch += setup->overrun;
    return 0;
}

int training_read(struct training *run)
{
    run->pair = pool_create(2);
    if (!run->pair || pool_run_pair(run->pair, read_inputs, init_device, run) < 0)
        return -1;
    return choose_precision(run);
}

int training_prepare(struct training *run)
{
    const struct settings *settings = run->settings;
    if (plan_steps(run) < 0 || begin_lineage(run) < 0 || keep_untrained(run) < 0 ||
        begin_state(run) < 0)
        return -1;
    struct backend_setup setup = {
        .model = &run->model,
        .batch = run->batch,
        .threads = settings->threads,
        .precision = run->precision,
        .class_weights = run->class_weights,
        .smoothing = (float)settings->smoothing,
        .clip = (float)settings->clip,
        .augmentation = {settings->shift, settings->mirror, (uint32_t)(settings->crop * ZOOM_ONE),
                         settings->erase, (uint32_t)(settings->speed * ZOOM_ONE),
                         settings->time_mask, settings->frequency_mask, (float)settings->gain},
    };
    if (prepare_feeds(run, &setup) < 0)
        return -1;
    run->ensemble = ensemble_create(run->table, &setup, settings->holdout);
    if (!run->ensemble)
        return -1;
    return settings->log && run->role == ROLE_ALONE ? log_open(&run->state.log, settings->log) : 0;
}

void training_close(struct training *run)
{
    ensemble_destroy(run->ensemble);
    pool_destroy(run->pair);
    for (size_t slot = 0; slot < BLOCK_SLOTS; slot++)
        block_buffer_free(&run->buffers[slot]);
    feed_close(&run->train);
    feed_close(&run->valid);
    log_free(&run->state.log);
    meta_free(&run->state.identity);
    free(run->class_weights);
    model_free(&run->model);
}
