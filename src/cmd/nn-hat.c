#include "cmd/tool.h"
#include "hat/hat.h"

/* What was typed, where the library wants it in another form. */
struct flags {
    const char *path, *counts, *taus;
    bool allan, map, collocation, pairs, tunes_bootstrap[3];
    int device;
};

static int check(const struct flags *flags, const struct hat_options *hat)
{
    const bool *tunes = flags->tunes_bootstrap, bootstrap = hat->bootstrap.resamples > 0;
    const char *reference = hat->sources.reference;
    const struct {
        bool broken;
        const char *rule;
    } rules[] = {
        {flags->allan && hat->taus.tau0 == 0, "--allan needs --tau0, the seconds between rows"},
        {!flags->allan && (hat->taus.tau0 > 0 || flags->taus || hat->frequency),
         "--tau0, --taus and --frequency need --allan"},
        {flags->collocation && (flags->allan || flags->pairs || reference),
         "--collocation does not go with --allan, --pairs or --reference"},
        {flags->map && (flags->allan || bootstrap),
         "--map does not go with --allan or --bootstrap"},
        {flags->map && hat->sources.path_count < 2, "--map needs a data set for each source"},
        {flags->counts && !flags->map, "--counts needs --map"},
        {!bootstrap && (tunes[0] || tunes[1] || tunes[2]),
         "--block, --confidence and --seed need --bootstrap"},
        {reference && !*reference, "--reference needs a name"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].broken)
            return failure_as(STATUS_USAGE, "%s", rules[i].rule);
    return 0;
}

static int run(const struct flags *flags, struct hat_options *hat)
{
    hat->backend = flags->device ? &hat_cuda_backend : &hat_cpu_backend;
    hat->statistic = flags->allan ? STATISTIC_ALLAN : flags->map ? STATISTIC_MAP : STATISTIC_POOLED;
    hat->method = flags->collocation ? METHOD_COLLOCATION
                  : flags->pairs     ? METHOD_PAIRS
                                     : METHOD_HAT;
    struct output output = {0}, counts = {0};
    int result = flags->taus ? taus_parse(&hat->taus, flags->taus) : 0;
    if (result == 0)
        result = output_open(&output, flags->path, flags->map ? OUTPUT_BINARY : OUTPUT_TEXT);
    if (result == 0 && flags->counts)
        result = output_open(&counts, flags->counts, OUTPUT_BINARY);
    if (result == 0)
        result = hat_run(hat, &output, flags->counts ? &counts : NULL);
    taus_free(&hat->taus);
    return output_finish(&counts, output_finish(&output, result));
}

int main(int argc, char **argv)
{
    struct flags flags = {0};
    struct hat_options hat = {.bootstrap = {.seed = 1, .confidence = 0.95}};
    struct bootstrap_options *bootstrap = &hat.bootstrap;
    const struct option_entry options[] = {
        {"reference", "NAME", "the data are differences from one more source, of this name",
         .text = &hat.sources.reference},
        {"names", "NAME,...", "what to call the columns or data sets", .text = &hat.sources.names},
        {"collocation", NULL, "let each of three sources have its own gain",
         .flag = &flags.collocation},
        {"pairs", NULL, "give the variance of each pair's difference", .flag = &flags.pairs},
        {"map", NULL, "write a variance for each element, as a data set", .flag = &flags.map},
        {"counts", "FILE", "with --map: write the samples of each element here",
         .text = &flags.counts, .writes = WRITES_OUTPUT},
        {"allan", NULL, "give overlapping Allan variances", .flag = &flags.allan},
        {"tau0", "SECONDS", "the time between rows", .real = &hat.taus.tau0, .least = 1e-18,
         .most = 1e18},
        {"taus", "octave|all|SECONDS,...", "the averaging times (octave)", .text = &flags.taus},
        {"frequency", NULL, "the rows are frequencies, not phases", .flag = &hat.frequency},
        {"bootstrap", "N", "add intervals, from N resamples; 1000 is usual",
         .whole = &bootstrap->resamples, .least = 100, .most = 1e5},
        {"block", "ROWS", "rows to resample together (the root of their number)",
         .whole = &bootstrap->block, .least = 1, .most = 1e9, .given = &flags.tunes_bootstrap[0]},
        {"confidence", "P", "how often an interval should hold the truth (0.95)",
         .real = &bootstrap->confidence, .least = 0.5, .most = 0.999,
         .given = &flags.tunes_bootstrap[1]},
        {"seed", "N", "of the resamples (1)", .whole = &bootstrap->seed, .most = MOST_SEED,
         .given = &flags.tunes_bootstrap[2]},
        {"device", "cpu|cuda", "where to take the sums (cpu)", .choice = &flags.device},
        THREADS_OPTION(&hat.threads),
        OUTPUT_OPTION(&flags.path),
        {0},
    };
    const struct command command = {
        .name = "nn-hat",
        .operands = "[DATA]...",
        .summary = "Find the error variance of each of three or more sources, without the truth.\n"
                   "The sources are the columns of one data set, or else a data set each.",
        .example = "nn-prep table --dtype f64 --id time --missing keep sensors.csv | nn-hat",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);
    hat.sources.paths = files.word;
    hat.sources.path_count = files.count;
    return tool_finish(check(&flags, &hat) < 0 ? -1 : run(&flags, &hat));
}
