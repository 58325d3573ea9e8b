#include "train/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"

#define misuse(...) failure_as(STATUS_USAGE, __VA_ARGS__)

int settings_check(const struct settings *settings)
{
    const char *keeper = settings->patience ? "--patience" : "--schedule newbob";
    if (settings_keep_best(settings) && !settings_validate(settings))
        return misuse("%s needs --valid or --holdout", keeper);
    if (settings->valid && settings->holdout > 0)
        return misuse("--valid and --holdout cannot both be used");
    if (settings->average > 0 && settings->round.count)
        return misuse("--average cannot be used with --round, whose merging takes its place");
    if (settings_keep_best(settings) && settings->round.count)
        return misuse("%s cannot be used with --round, whose parts must be known in advance",
                      keeper);
    if (settings->momentum >= 1)
        return misuse("--momentum must be below 1");
    if (settings->smoothing >= 1)
        return misuse("--label-smoothing must be below 1");
    if (settings->checkpoint && strcmp(settings->checkpoint, "-") == 0)
        return misuse("--checkpoint needs a file");
    return 0;
}

static int check_round(const struct settings *settings, const struct model *model)
{
    struct fraction asked = settings->round, done = model->lineage.round;
    if (asked.number <= 1)
        return 0;
    if (done.count != asked.count || done.number + 1 != asked.number)
        return failure("--round %s needs the model from the round before, but this is from %s%s",
                       fraction_text(asked).text, done.count ? "round " : "no round",
                       done.count ? fraction_text(done).text : "");
    if (!model->moments || (int)model->optimizer != settings->optimizer)
        return failure("--round %s needs the --optimizer of the round before",
                       fraction_text(asked).text);
    return 0;
}

int settings_check_model(const struct settings *settings, const struct model *model)
{
    const struct schema *schema = &model->schema;
    struct extent image = extent_of(&schema->shape);
    if ((settings->shift || settings->mirror) && !model_takes_images(model))
        return failure("--shift and --flip need a model of images");
    if ((settings->crop > 0 || settings->erase) && !model_takes_images(model))
        return failure("--crop and --erase need a model of images");
    if (settings->erase >= smaller(image.height, image.width) && settings->erase)
        return failure("--erase %zu could hide the whole of a %s image", settings->erase,
                       shape_text(&schema->shape).text);
    if (settings->shift && settings->shift >= smaller(image.height, image.width))
        return failure("--shift %zu would move a %s image out of sight", settings->shift,
                       shape_text(&schema->shape).text);
    bool masks = settings->time_mask || settings->frequency_mask;
    if ((masks || settings->speed + settings->gain > 0) && !model_takes_items(model))
        return failure("--speed, --gain and the masks need a model that takes whole items, "
                       "as one with a tdnn layer does");
    if ((settings->class_weights || settings->smoothing > 0) &&
        (!schema_has_labels(schema) || schema_has_transcripts(schema)))
        return failure("--class-weights and --label-smoothing need a model of classes");
    return check_round(settings, model);
}

static void format_choice(struct meta *meta, const char *key, const char *choices, int choice)
{
    meta_set(meta, key, "%s", choice_text(choices, choice).text);
}

struct keyed_number {
    const char *key;
    double value;
};

void settings_format(const struct settings *settings, struct meta *meta)
{
    const struct keyed_number numbers[] = {
        {"option.--epochs", settings->epochs},
        {"option.--batch", settings->batch},
        {"option.--seed", settings->seed},
        {"option.--memory", settings->memory},
        {"option.--rate", settings->rate},
        {"option.--momentum", settings->momentum},
        {"option.--decay", settings->decay},
        {"option.--warmup", settings->warmup},
        {"option.--patience", settings->patience},
        {"option.--clip", settings->clip},
        {"option.--shift", settings->shift},
        {"option.--label-smoothing", settings->smoothing},
    };
    /* Checkpoints from before these existed have no key for them, so they have none at 0. */
    const struct keyed_number later[] = {
        {"option.--holdout", settings->holdout},
        {"option.--average", settings->average},
        {"option.--crop", settings->crop},
        {"option.--erase", settings->erase},
        {"option.--speed", settings->speed},
        {"option.--gain", settings->gain},
        {"option.--time-mask", settings->time_mask},
        {"option.--frequency-mask", settings->frequency_mask},
    };
    format_choice(meta, "option.--optimizer", OPTIMIZER_CHOICES, settings->optimizer);
    format_choice(meta, "option.--schedule", SCHEDULE_CHOICES, settings->schedule);
    format_choice(meta, "option.--precision", PRECISION_CHOICES, settings->precision);
    format_choice(meta, "option.--flip", "off|on|alternate", settings->mirror);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        meta_set(meta, numbers[i].key, "%s", double_text(numbers[i].value).text);
    for (size_t i = 0; i < COUNT_OF(later); i++)
        if (later[i].value > 0)
            meta_set(meta, later[i].key, "%s", double_text(later[i].value).text);
    if (settings->freeze)
        meta_set(meta, "option.--freeze", "%s", settings->freeze);
    if (settings->class_weights)
        meta_set(meta, "option.--class-weights", "%s", settings->class_weights);
    if (settings->round.count)
        meta_set(meta, "option.--round", "%s", fraction_text(settings->round).text);
}

/* Every class that has rows weighs the same in all, and a row's weight is 1 on average. */
static void balance(size_t count, const double *class_rows, float *weights)
{
    double rows = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        rows += class_rows[i];
        present += class_rows[i] > 0;
    }
    for (size_t i = 0; i < count; i++)
        weights[i] = class_rows[i] > 0 ? (float)(rows / (present * class_rows[i])) : 1;
}

/* A name may hold commas and equals signs, so an entry ends only where "=NUMBER" does. */
static int parse_weights(char *text, const struct names *classes, float *weights)
{
    char *name = text;
    for (char *rest = text, *piece; (piece = strsep(&rest, ","));) {
        char *equals = strrchr(piece, '=');
        double weight;
        if (equals && parse_real(equals + 1, &weight)) {
            *equals = '\0';
            int32_t column = names_find(classes, name);
            if (column < 0)
                return failure("--class-weights: the model has no class '%s'", name);
            if (weight < 0 || weight > 1e6)
                return misuse("--class-weights: the weight of '%s' is not from 0 to 1e6", name);
            weights[column] = (float)weight;
            name = rest;
        } else if (rest) {
            rest[-1] = ',';
        }
    }
    return name ? misuse("--class-weights: '%s' is neither 'balanced' nor CLASS=WEIGHT", name) : 0;
}

int settings_weigh_classes(const struct settings *settings, const struct names *classes,
                           const double *class_rows, float *weights)
{
    if (strcmp(settings->class_weights, "balanced") == 0) {
        balance(classes->count, class_rows, weights);
        return 0;
    }
    for (size_t i = 0; i < classes->count; i++)
        weights[i] = 1;
    char *text = duplicate(settings->class_weights);
    int result = text ? parse_weights(text, classes, weights) : -1;
    free(text);
    return result;
}
