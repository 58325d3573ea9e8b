#include <inttypes.h>

#include "hat/study.h"
#include "hat/warnings.h"

int study_next_block(struct study *study, size_t least_rows)
{
    struct sources *sources = &study->sources;
    bool first = sources->rows == 0;
    int found = sources_next(sources);
    if (found < 0)
        return -1;
    if (!found && sources->rows < least_rows)
        return failure("%s: too few rows: it has %" PRIu64 ", and needs %zu",
                       sources->streams->reader.name, sources->rows, least_rows);
    if (first)
        warn_of_values(sources);
    if (!found)
        warn_of_streams(sources);
    progress_update(&study->progress, sources->rows, "");
    return found;
}

size_t study_scarcest_pair(const struct study *study)
{
    size_t scarcest = 0;
    for (size_t i = 1; i < study->estimator.pair_count; i++)
        if (study->pair_counts[i] < study->pair_counts[scarcest])
            scarcest = i;
    return scarcest;
}

static int open_sources(struct study *study)
{
    const struct hat_options *options = study->options;
    struct source_options *own = &study->source_options;
    struct sources *sources = &study->sources;
    *own = options->sources;
    own->evenly_spaced = options->statistic == STATISTIC_ALLAN;
    /* The signal dwarfs the errors, and would not cancel between covariances of different rows. */
    own->whole_samples = options->method == METHOD_COLLOCATION;
    if (options->method == METHOD_COLLOCATION)
        own->reference = "";
    if (sources_open(sources, own, study->pool) < 0)
        return -1;
    if (options->statistic == STATISTIC_ALLAN && sources->elements > 1)
        return failure("%s: has %zu values in a row, but --allan takes one for each source",
                       sources->streams->reader.name, sources->elements);
    if (estimator_create(&study->estimator, options->method, &sources->names) < 0)
        return sources->in_columns ? failure_in("%s", sources->streams->reader.name) : -1;
    return 0;
}

static int open_study(struct study *study)
{
    const struct hat_options *options = study->options;
    const struct estimator *estimator = &study->estimator;
    if (options->backend->init_device() < 0 || !(study->pool = pool_create(options->threads)) ||
        open_sources(study) < 0)
        return -1;

    struct arena *arena = &study->arena;
    size_t pairs = estimator->pair_count, results = estimator->results.count;
    study->pair_counts = arena_allocate(arena, pairs, sizeof *study->pair_counts);
    study->pair_variances = arena_allocate(arena, pairs, sizeof *study->pair_variances);
    study->tallies = arena_allocate(arena, pairs, sizeof *study->tallies);
    study->variances = arena_allocate(arena, results, sizeof *study->variances);
    study->intervals = arena_allocate(arena, results, sizeof *study->intervals);
    if (arena->failed ||
        (options->bootstrap.resamples &&
         bootstrap_create(&study->bootstrap, &options->bootstrap, estimator, study->pool) < 0))
        return -1;

    const struct sources *sources = &study->sources;
    const size_t elements[] = {[STATISTIC_POOLED] = POOLED_LANES,
                               [STATISTIC_MAP] = sources->elements,
                               [STATISTIC_ALLAN] = 0};
    study->backend = options->backend->create(&(struct hat_setup){
        study->pool, estimator->pairs, pairs, estimator->source_count, elements[options->statistic],
        sources->values, sources->names.count * sources->stride * sizeof *sources->values});
    progress_start(&study->progress, "rows", 0, 0);
    return study->backend ? 0 : -1;
}

static void close_study(struct study *study)
{
    if (study->backend)
        study->options->backend->destroy(study->backend);
    bootstrap_free(&study->bootstrap);
    arena_free(&study->arena);
    estimator_free(&study->estimator);
    sources_close(&study->sources);
    pool_destroy(study->pool);
}

int hat_run(const struct hat_options *options, struct output *output, struct output *counts)
{
    struct study study = {.options = options};
    int result = open_study(&study);
    if (result == 0 && options->statistic == STATISTIC_POOLED)
        result = write_pooled(&study, output);
    else if (result == 0 && options->statistic == STATISTIC_MAP)
        result = write_map(&study, output, counts);
    else if (result == 0)
        result = write_allan(&study, output);
    close_study(&study);
    return result;
}
