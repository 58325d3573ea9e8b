#include "hat/report.h"

#include <inttypes.h>

static void put_header(FILE *stream, const struct hat_options *options)
{
    fprintf(stream, "source%s\tvariance\tdeviation%s%s\tsamples\tmissing\tflag\n",
            options->statistic == STATISTIC_ALLAN ? "\ttau" : "",
            options->bootstrap.resamples ? "\tlow\thigh" : "",
            options->method == METHOD_COLLOCATION ? "\tgain" : "");
}

/* Not double_text(): its search for the fewest digits is slow, and all taus make many rows. */
static void put_figure(FILE *stream, double value)
{
    if (isfinite(value))
        fprintf(stream, "\t%.17g", value);
    else
        fputs("\tNA", stream);
}

static void put_row(FILE *stream, const struct study *study, size_t result, double tau,
                    double samples)
{
    const struct hat_options *options = study->options;
    double variance = study->variances[result];
    double used = fewest_samples(&study->estimator, study->pair_counts, result);
    put_field(stream, study->estimator.results.name[result]);
    /* With 15 digits, 3 times 0.1 is the 0.3 that was meant. */
    if (options->statistic == STATISTIC_ALLAN)
        fprintf(stream, "\t%.15g", tau);
    put_figure(stream, variance);
    put_figure(stream, sqrt(variance));
    if (options->bootstrap.resamples) {
        put_figure(stream, study->intervals[result].low);
        put_figure(stream, study->intervals[result].high);
    }
    if (options->method == METHOD_COLLOCATION)
        put_figure(stream, estimate_gain(study->pair_variances, result));
    fprintf(stream, "\t%" PRIu64 "\t%" PRIu64 "\t%s\n", (uint64_t)used, (uint64_t)(samples - used),
            variance < 0 ? "negative" : "ok");
}

int report_add(struct report *report, double tau, double samples)
{
    const struct study *study = report->study;
    FILE *stream = report->output->stream;
    progress_clear();
    if (report->rows == 0)
        put_header(stream, study->options);
    for (size_t i = 0; i < study->estimator.results.count; i++) {
        put_row(stream, study, i, tau, samples);
        report->rows++;
        report->negatives += study->variances[i] < 0;
    }
    return output_check(report->output);
}

void report_finish(const struct report *report)
{
    warn_of_negatives(report->negatives, report->rows);
}

void warn_of_negatives(size_t negatives, size_t estimates)
{
    if (negatives)
        warning("%zu of %zu estimates %s negative: too few samples for so small an error, or "
                "sources that share errors",
                negatives, estimates, negatives == 1 ? "is" : "are");
}
