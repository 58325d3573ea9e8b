/* One variance for each source, with every element of every row as a sample. */
#include "hat/report.h"

/* For the bootstrap. A pair's origin is its first difference, and NaN until it has had one. */
static int tally_rows(struct study *study, double *origins)
{
    const struct sources *sources = &study->sources;
    for (size_t row = 0; row < sources->block_rows; row++) {
        for (size_t i = 0; i < study->estimator.pair_count; i++) {
            const double *first = source_values(sources, study->estimator.pairs[i].first);
            const double *second = source_values(sources, study->estimator.pairs[i].second);
            struct tally tally = {0};
            for (size_t at = row * sources->elements; at < (row + 1) * sources->elements; at++) {
                double difference = first[at] - second[at];
                if (isnan(difference))
                    continue;
                origins[i] = isnan(origins[i]) ? difference : origins[i];
                double distance = difference - origins[i];
                tally = (struct tally){tally.count + 1, tally.sum + distance,
                                       tally.squares + distance * distance};
            }
            study->tallies[i] = tally;
        }
        if (bootstrap_add(&study->bootstrap, study->tallies) < 0)
            return -1;
    }
    return 0;
}

/* Deals the block's samples out to the lanes, with gaps to make up the last round. */
static int add_samples(struct study *study)
{
    const struct sources *sources = &study->sources;
    size_t samples = sources->block_rows * sources->elements;
    size_t rounds = divide_up(samples, POOLED_LANES);
    for (size_t i = sources->first_read; i < sources->names.count; i++)
        for (size_t at = samples; at < rounds * POOLED_LANES; at++)
            source_values(sources, i)[at] = NAN;
    return study->options->backend->add_rows(
        study->backend, &(struct row_block){sources->values, sources->stride, rounds});
}

static int read_all(struct study *study)
{
    size_t pairs = study->estimator.pair_count;
    double *origins = arena_allocate(&study->arena, pairs, sizeof *origins);
    if (!origins)
        return -1;
    for (size_t i = 0; i < pairs; i++)
        origins[i] = NAN;
    int found;
    while ((found = study_next_block(study, divide_up(LEAST_SAMPLES, study->sources.elements))) > 0)
        if ((study->options->bootstrap.resamples && tally_rows(study, origins) < 0) ||
            add_samples(study) < 0)
            return -1;
    return found;
}

static int check_estimates(const struct study *study)
{
    const struct estimator *estimator = &study->estimator;
    char *const *names = study->sources.names.name;
    size_t scarcest = study_scarcest_pair(study);
    struct pair pair = estimator->pairs[scarcest];
    double samples = study->pair_counts[scarcest];
    if (samples < LEAST_SAMPLES && estimator->method == METHOD_COLLOCATION)
        return failure("too few rows without gaps: the three sources have %.0f samples in common, "
                       "and need %d",
                       samples, LEAST_SAMPLES);
    if (samples < LEAST_SAMPLES)
        return failure("too few rows without gaps: '%s' and '%s' have %.0f samples in common, and "
                       "need %d",
                       names[pair.first], names[pair.second], samples, LEAST_SAMPLES);
    for (size_t i = 0; i < estimator->results.count; i++)
        if (isnan(study->variances[i]))
            return failure("collocation has no answer for '%s': the other two do not vary together",
                           estimator->results.name[i]);
    return 0;
}

static int find_intervals(struct study *study)
{
    struct bootstrap *bootstrap = &study->bootstrap;
    size_t block = bootstrap_block(bootstrap->options, bootstrap->full_rows);
    if (bootstrap_intervals(bootstrap, block, true, study->variances, study->intervals))
        return 0;
    return failure("too few rows for a bootstrap: %zu without gaps, and it needs %d blocks of %zu",
                   bootstrap->full_rows, LEAST_BLOCKS, block);
}

int write_pooled(struct study *study, struct output *output)
{
    const struct spread *lanes;
    if (read_all(study) < 0 || !(lanes = study->options->backend->get_spreads(study->backend)))
        return -1;
    for (size_t i = 0; i < study->estimator.pair_count; i++) {
        struct spread spread = {0};
        for (size_t lane = 0; lane < POOLED_LANES; lane++)
            spread = spread_merged(spread, *lanes++);
        study->pair_counts[i] = spread.count;
        study->pair_variances[i] = sample_variance(spread);
    }
    estimate_variances(&study->estimator, study->pair_variances, study->variances);

    struct report report = {.study = study, .output = output};
    if (check_estimates(study) < 0 ||
        (study->options->bootstrap.resamples && find_intervals(study) < 0) ||
        report_add(&report, NAN, (double)(study->sources.rows * study->sources.elements)) < 0)
        return -1;
    return report_finish(&report);
}
