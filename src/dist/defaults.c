#include "dist/defaults.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The driver does what these ask for, or settles them with the runner. */
static const char DRIVER_OPTIONS[] =
    "valid patience average precision checkpoint checkpoint-every log";

/*
 * These were chosen on validation sets; see nnpipe-performance(7). The outer momentum takes over
 * part of the optimiser's, and the two resonate unless a round is long enough for the optimiser's
 * to fade: some multiple of 1 / (1 - momentum) steps. Those for rounds by models must stay, since a
 * saved run of version 1 resumes only with them.
 */
static const double INNER_MOMENTUM = 0.6;
static const struct pace {
    double fadings;              /* in a round, at least */
    double cheap_rounds;         /* that a run has, if it is long enough */
    double warmup, adamw_warmup; /* as shares of the run */
    double rate_power;           /* of the shards, by which adamw's rate grows */
} paces[] = {
    [EXCHANGE_UPDATES] = {2.4, 128, 0.15, 0.3, 1.0 / 3},
    [EXCHANGE_MODELS] = {3, 0, 0.25, 0.25, 0.25},
};

/* In a round with fewer uses of the average weight, merging takes much of a fast core's time. */
static const double USES_A_ROUND = 3500;

/* From so many on, the outer momentum is strong enough for AdamW's to give way to short rounds. */
enum { MANY_SHARDS = 6 };

static double outer_momentum(size_t shards, const struct settings *settings, double given_way)
{
    if (shards < 2 || settings->optimizer == OPTIMIZER_MUON)
        return 0;
    double usual = shards < 4 ? 0.4 : shards < MANY_SHARDS ? 0.65 : shards < 12 ? 0.75 : 0.8;
    return usual + (0.85 - usual) * given_way / INNER_MOMENTUM;
}

/* Whether a setting is left to the driver, which then passes it on to the workers. */
static bool may_choose(struct driver *driver, const char *name)
{
    const struct training *run = &driver->run;
    option_set option = options_named(run->command, name);
    if ((run->given | run->preset) & option)
        return false;
    driver->worker_options |= option;
    return true;
}

/* How often a row uses the average weight: a convolution's serve at every pixel. */
static double uses_a_row(const struct model *model)
{
    double uses = 0, weights = 0;
    for (const struct layer *layer = model->layers; layer < model->layers + model->layer_count;
         layer++) {
        struct extent image = extent_of(&layer->output->shape);
        double count = layer->parameter_count ? (double)layer->parameters[WEIGHT].count : 0;
        uses += count * (layer->type == &conv_layer ? (double)(image.height * image.width) : 1);
        weights += count;
    }
    return uses / fmax(weights, 1);
}

/* Deflation makes up for half of the rounds, so those go where they would cost much of the time. */
static double rounds_worth_having(const struct driver *driver, const struct pace *pace)
{
    const struct training *run = &driver->run;
    double uses = (double)(driver->shard_rows * run->settings->epochs) * uses_a_row(&run->model);
    double least = driver->deflates ? pace->cheap_rounds / 2 : pace->cheap_rounds;
    return fmin(fmax(uses / USES_A_ROUND, least), pace->cheap_rounds);
}

/* For epochs of so many steps. */
static uint64_t rounds_for(const struct driver *driver, const struct pace *pace, double steps,
                           double momentum)
{
    double shards = (double)driver->asked.shards, epochs = (double)driver->run.settings->epochs;
    double most = floor(steps * (1 - momentum) / pace->fadings);
    double wanted = fmax(shards + 1, floor(rounds_worth_having(driver, pace) / epochs));
    double rounds = epochs * (shards == 1 ? 1 : fmax(fmin(most, wanted), 1));
    return driver->asked.rounds ? driver->asked.rounds : (uint64_t)fmin(rounds, UINT32_MAX);
}

void defaults_choose(struct driver *driver, enum exchange_kind exchange)
{
    const struct sharding *asked = &driver->asked;
    const struct training *run = &driver->run;
    const struct pace *pace = &paces[exchange];
    struct settings *settings = run->settings;
    *settings = driver->given;
    driver->worker_options =
        run->given & asked->trainer_options & ~options_named(run->command, DRIVER_OPTIONS);
    if (settings->holdout > 0)
        driver->worker_options |= options_named(run->command, "holdout");

    double shards = (double)asked->shards, epochs = (double)settings->epochs;
    double steps = (double)divide_up(driver->shard_rows, settings->batch); /* of an epoch */
    bool adapt = shards > 1 && settings->optimizer == OPTIMIZER_ADAMW;
    bool by_updates = exchange == EXCHANGE_UPDATES,
         lowers = may_choose(driver, "momentum") && adapt;
    bool gives_way = lowers && by_updates && asked->shards >= MANY_SHARDS;
    driver->deflates = adapt;
    if (lowers)
        settings->momentum = INNER_MOMENTUM;
    driver->rounds = rounds_for(driver, pace, steps, gives_way ? 0 : settings->momentum);
    double fading = 1 - pace->fadings * (double)driver->rounds / (steps * epochs);
    if (gives_way)
        settings->momentum = fmin(fmax(floor(20 * fading) / 20, 0), INNER_MOMENTUM);
    double warmup = shards == 1 ? 0 : adapt ? pace->adamw_warmup : pace->warmup;
    if (may_choose(driver, "warmup"))
        settings->warmup = (size_t)(steps * epochs * warmup);
    if (adapt && by_updates && may_choose(driver, "schedule"))
        settings->schedule = SCHEDULE_LINEAR;
    double rate = 0.001 * pow(fmin(shards, 16), pace->rate_power);
    if (adapt && parse_real(path_of("%.2g", rate).text, &rate) && may_choose(driver, "rate"))
        settings->rate = rate;
    double given_way = gives_way ? INNER_MOMENTUM - settings->momentum : 0;
    driver->momentum = asked->momentum_given ? asked->momentum
                                             : outer_momentum(asked->shards, settings, given_way);
}

int defaults_format_options(const struct driver *driver, FILE *stream)
{
    const struct training *run = &driver->run;
    if (options_format(run->command, driver->worker_options, stream) < 0)
        return -1;
    if (run->settings->schedule == SCHEDULE_NEWBOB)
        fputs("--schedule=constant\n", stream); /* the driver says when to halve it */
    return 0;
}

/* A convolution uses each weight at every pixel, and the shard may have to cross a slow network. */
double defaults_timeout(const struct driver *driver)
{
    const struct model *model = &driver->run.model;
    struct stat shard = {0};
    if (driver->asked.timeout)
        return (double)driver->asked.timeout;
    stat(driver->shard_paths[0], &shard);
    struct extent image = extent_of(&model->schema.shape);
    double weights = (double)model->weight_count;
    double pixels = model_find(model, &conv_layer) ? (double)(image.height * image.width) : 1;
    double rows =
        (double)(driver->shard_rows * driver->run.settings->epochs) / (double)driver->rounds;
    double seconds =
        30 + rows * (weights * pixels + 1e4) / 1e8 + ((double)shard.st_size + 24 * weights) / 1e6;
    return floor(fmin(seconds, 1e6));
}
