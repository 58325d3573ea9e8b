#include "hat/report.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_HELD_ROWS = 1 << 14 };

struct report_row {
    const char *name;
    double tau, variance, gain;
    struct interval interval;
    uint64_t used, missing;
};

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

static void put_row(FILE *stream, const struct hat_options *options, const struct report_row *row)
{
    put_field(stream, row->name);
    /* With 15 digits, 3 times 0.1 is the 0.3 that was meant. */
    if (options->statistic == STATISTIC_ALLAN)
        fprintf(stream, "\t%.15g", row->tau);
    put_figure(stream, row->variance);
    put_figure(stream, sqrt(row->variance));
    if (options->bootstrap.resamples) {
        put_figure(stream, row->interval.low);
        put_figure(stream, row->interval.high);
    }
    if (options->method == METHOD_COLLOCATION)
        put_figure(stream, row->gain);
    fprintf(stream, "\t%" PRIu64 "\t%" PRIu64 "\t%s\n", row->used, row->missing,
            row->variance < 0 ? "negative" : "ok");
}

struct printing {
    const struct report *report;
    struct page {
        char *text;
        size_t size;
        bool whole;
    } pages[MOST_THREADS];
};

static void fill_page(void *context, size_t member)
{
    struct printing *printing = context;
    const struct report *report = printing->report;
    struct page *page = &printing->pages[member];
    FILE *stream = open_memstream(&page->text, &page->size);
    if (!stream)
        return;
    struct range own =
        share_of(report->rows - report->printed, 1, member, pool_size(report->study->pool));
    for (size_t i = own.first; i < own.first + own.count; i++)
        put_row(stream, report->study->options, &report->held[i]);
    bool whole = !ferror(stream);
    page->whole = fclose(stream) == 0 && whole;
}

static int print_held(struct report *report)
{
    struct printing printing = {.report = report};
    FILE *stream = report->output->stream;
    bool whole = true;
    pool_run(report->study->pool, fill_page, &printing);
    progress_clear();
    if (report->printed == 0)
        put_header(stream, report->study->options);
    for (size_t i = 0; i < pool_size(report->study->pool); i++) {
        if ((whole &= printing.pages[i].whole))
            fwrite(printing.pages[i].text, 1, printing.pages[i].size, stream);
        free(printing.pages[i].text);
    }
    report->printed = report->rows;
    return whole ? output_check(report->output) : failure("out of memory");
}

int report_add(struct report *report, double tau, double samples)
{
    struct study *study = report->study;
    const struct names *results = &study->estimator.results;
    bool has_gains = study->options->method == METHOD_COLLOCATION;
    if (!report->held &&
        !(report->held = arena_allocate(&study->arena, MOST_HELD_ROWS, sizeof *report->held)))
        return -1;
    for (size_t i = 0; i < results->count; i++) {
        if (report->rows - report->printed == MOST_HELD_ROWS && print_held(report) < 0)
            return -1;
        double used = fewest_samples(&study->estimator, study->pair_counts, i);
        report->held[report->rows++ - report->printed] = (struct report_row){
            .name = results->name[i],
            .tau = tau,
            .variance = study->variances[i],
            .gain = has_gains ? estimate_gain(study->pair_variances, i) : NAN,
            .interval = study->intervals[i],
            .used = (uint64_t)used,
            .missing = (uint64_t)(samples - used),
        };
        report->negatives += study->variances[i] < 0;
    }
    return 0;
}

int report_finish(struct report *report)
{
    if (print_held(report) < 0)
        return -1;
    warn_of_negatives(report->negatives, report->rows);
    return 0;
}

void warn_of_negatives(size_t negatives, size_t estimates)
{
    if (negatives)
        warning("%zu of %zu estimates %s negative: too few samples for so small an error, or "
                "sources that share errors",
                negatives, estimates, negatives == 1 ? "is" : "are");
}
