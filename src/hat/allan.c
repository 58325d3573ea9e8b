/* The overlapping Allan variance of each source, at each tau. */
#include "hat/phases.h"
#include "hat/report.h"

enum { LEAST_TERMS = 2, LEAST_POINTS = 2 + LEAST_TERMS };
/* A term spans two strides, and so shares noise with those near it. A block must hold them. */
enum { BLOCK_STRIDES = 4 };

struct allan {
    struct study *study;
    struct phases phases;
    struct report report;
    size_t strides[MOST_STRIDES_AT_ONCE], count; /* the present batch */
    struct allan_sum *sums;                      /* for those, by pairs */
    size_t left_out;                             /* taus that gaps left too few terms */
};

static int read_all(struct allan *allan)
{
    struct study *study = allan->study;
    struct phases *phases = &allan->phases;
    bool frequency = study->options->frequency;
    int found = phases_create(phases, &study->estimator);
    while (found >= 0 && (found = study_next_block(study, LEAST_POINTS - frequency)) > 0)
        found = phases_add(phases, &study->estimator, &study->sources);
    if (found < 0 || phases_finish(phases, frequency) < 0)
        return -1;
    return study->options->backend->load_phases(study->backend, phases->phase, phases->points);
}

static double tau_of(const struct allan *allan, size_t stride)
{
    return (double)stride * allan->study->options->taus.tau0;
}

/* What turns a squared second difference into an Allan variance. */
static double scale_of(const struct allan *allan, size_t stride)
{
    double span = allan->study->options->frequency ? (double)stride : tau_of(allan, stride);
    return 1 / (2 * span * span);
}

/* Puts a stride's figures at hand. False where some pair has too few terms. */
static bool take_sums(struct allan *allan, size_t place)
{
    struct study *study = allan->study;
    const struct allan_sum *sums = allan->sums + place * study->estimator.pair_count;
    double scale = scale_of(allan, allan->strides[place]);
    for (size_t i = 0; i < study->estimator.pair_count; i++) {
        study->pair_counts[i] = sums[i].count;
        study->pair_variances[i] = scale * sums[i].squares / sums[i].count;
    }
    estimate_variances(&study->estimator, study->pair_variances, study->variances);
    return study->pair_counts[study_scarcest_pair(study)] >= LEAST_TERMS;
}

static int too_many_gaps(struct allan *allan, size_t stride)
{
    const struct study *study = allan->study;
    struct pair pair = study->estimator.pairs[study_scarcest_pair(study)];
    return failure("too few rows without gaps: '%s' and '%s' have fewer than %d terms at the tau "
                   "%.15g",
                   study->sources.names.name[pair.first], study->sources.names.name[pair.second],
                   LEAST_TERMS, tau_of(allan, stride));
}

/* It is the terms that are resampled. Joining blocks of phase would put a jump at every seam. */
static int find_intervals(struct allan *allan, size_t stride)
{
    struct study *study = allan->study;
    struct bootstrap *bootstrap = &study->bootstrap;
    size_t terms = allan->phases.points - 2 * stride;
    size_t block = larger(bootstrap_block(bootstrap->options, terms), BLOCK_STRIDES * stride);
    double scale = scale_of(allan, stride);
    bootstrap_clear(bootstrap);
    for (size_t at = 0; terms >= LEAST_BLOCKS * block && at < terms; at++) {
        for (size_t i = 0; i < study->estimator.pair_count; i++) {
            double term = allan_term(allan->phases.phase[i], at, stride);
            study->tallies[i] =
                isnan(term) ? (struct tally){0} : (struct tally){1, 0, scale * term * term};
        }
        if (bootstrap_add(bootstrap, study->tallies) < 0)
            return -1;
    }
    bootstrap_intervals(bootstrap, block, false, study->variances, study->intervals);
    return 0;
}

static int write_batch(struct allan *allan)
{
    struct study *study = allan->study;
    const struct hat_options *options = study->options;
    if (options->backend->sum_strides(study->backend, allan->strides, allan->count, allan->sums) <
        0)
        return -1;
    /* A list is a single batch, so nothing has been printed if one of its taus cannot be had. */
    for (size_t i = 0; options->taus.spacing == SPACING_LISTED && i < allan->count; i++)
        if (!take_sums(allan, i))
            return too_many_gaps(allan, allan->strides[i]);
    for (size_t i = 0; i < allan->count; i++) {
        size_t stride = allan->strides[i], terms = allan->phases.points - 2 * stride;
        if (!take_sums(allan, i))
            allan->left_out++;
        else if ((options->bootstrap.resamples && find_intervals(allan, stride) < 0) ||
                 report_add(&allan->report, tau_of(allan, stride), (double)terms) < 0)
            return -1;
    }
    return 0;
}

static int write_all(struct allan *allan)
{
    struct study *study = allan->study;
    const struct taus *taus = &study->options->taus;
    size_t longest = (allan->phases.points - LEAST_TERMS) / 2, done = 0;
    if (taus->spacing == SPACING_LISTED && taus->listed[taus->listed_count - 1] > longest)
        return failure("too few rows for the tau %.15g: they reach to %.15g",
                       tau_of(allan, taus->listed[taus->listed_count - 1]), tau_of(allan, longest));
    progress_start(&study->progress, "taus", 0, taus->spacing == SPACING_ALL ? longest : 0);
    while (taus_stride(taus, done) <= longest) {
        allan->count = 0;
        while (allan->count < MOST_STRIDES_AT_ONCE && taus_stride(taus, done) <= longest)
            allan->strides[allan->count++] = taus_stride(taus, done++);
        if (write_batch(allan) < 0)
            return -1;
        progress_update(&study->progress, done, "");
    }
    if (allan->left_out == done) {
        take_sums(allan, 0);
        return too_many_gaps(allan, allan->strides[0]);
    }
    if (allan->left_out)
        warning("left out %zu of %zu taus, at which gaps leave some pair fewer than %d terms",
                allan->left_out, done, LEAST_TERMS);
    return report_finish(&allan->report);
}

int write_allan(struct study *study, struct output *output)
{
    struct allan allan = {.study = study, .report = {.study = study, .output = output}};
    allan.sums = arena_allocate(&study->arena, MOST_STRIDES_AT_ONCE * study->estimator.pair_count,
                                sizeof *allan.sums);
    int result = !allan.sums || read_all(&allan) < 0 ? -1 : write_all(&allan);
    phases_free(&allan.phases);
    return result;
}
