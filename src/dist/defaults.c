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
static const struct {
    double fadings;      /* in a round, at least */
    double cheap_rounds; /* that a run has, if it is long enough */
    double warmup;       /* as a share of the run */
} paces[] = {
    [EXCHANGE_UPDATES] = {2.4, 128, 0.15},
    [EXCHANGE_MODELS] = {3, 0, 0.25},
};

static double outer_momentum(size_t shards, const struct settings *settings)
{
    if (shards < 2 || settings->optimizer == OPTIMIZER_MUON)
        return 0;
    return shards < 4 ? 0.4 : shards < 6 ? 0.65 : shards < 12 ? 0.75 : 0.8;
}

static void choose(struct driver *driver, const char *name, double *setting, double value)
{
    const struct training *run = &driver->run;
    option_set option = options_named(run->command, name);
    if ((run->given | run->preset) & option)
        return;
    *setting = value;
    driver->worker_options |= option;
}

void defaults_choose(struct driver *driver, enum exchange_kind exchange)
{
    const struct sharding *asked = &driver->asked;
    const struct training *run = &driver->run;
    struct settings *settings = run->settings;
    *settings = driver->given;
    driver->worker_options =
        run->given & asked->trainer_options & ~options_named(run->command, DRIVER_OPTIONS);
    if (settings->holdout > 0)
        driver->worker_options |= options_named(run->command, "holdout");

    double shards = (double)asked->shards, epochs = (double)settings->epochs;
    double steps = (double)divide_up(driver->shard_rows, settings->batch); /* of an epoch */
    double warmup = (double)settings->warmup, rate;
    bool adapt = shards > 1 && settings->optimizer == OPTIMIZER_ADAMW;
    choose(driver, "momentum", &settings->momentum, adapt ? INNER_MOMENTUM : settings->momentum);
    choose(driver, "warmup", &warmup, shards > 1 ? steps * epochs * paces[exchange].warmup : 0);
    settings->warmup = (size_t)warmup;
    if (adapt && parse_real(path_of("%.2g", 0.001 * pow(fmin(shards, 16), 0.25)).text, &rate))
        choose(driver, "rate", &settings->rate, rate);

    double most = floor(steps * (1 - settings->momentum) / paces[exchange].fadings);
    double wanted = fmax(shards + 1, floor(paces[exchange].cheap_rounds / epochs));
    double rounds = epochs * (shards == 1 ? 1 : fmax(fmin(most, wanted), 1));
    driver->rounds = asked->rounds ? asked->rounds : (uint64_t)fmin(rounds, UINT32_MAX);
    driver->momentum =
        asked->momentum_given ? asked->momentum : outer_momentum(asked->shards, settings);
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
