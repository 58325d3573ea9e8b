#include "cmd/prep.h"
#include "prep/norm.h"

static int check(const struct norm_options *norm, const char *save, const struct prep *prep)
{
    if (norm->per_item + !!norm->load + !!save > 1)
        return failure_as(STATUS_USAGE, "give only one of --per-item, --save and --load");
    if (norm->load && norm->method_given)
        return failure_as(STATUS_USAGE, "--load brings its own --method");
    if (save && prep->job.like)
        return failure_as(STATUS_USAGE, "--like fits no statistics for --save");
    return 0;
}

int norm_main(int argc, char **argv)
{
    struct norm_options norm = {0};
    const char *save = NULL;
    const struct option_entry options[] = {
        {"method", METHOD_CHOICES, "to mean 0 and variance 1; to 0..1; to mean 0 (standard)",
         .choice = &norm.method, .given = &norm.method_given},
        {"per-item", NULL, "each recording or image by its own statistics", .flag = &norm.per_item},
        {"save", "STATS", "write the statistics to STATS as well", .text = &save,
         .writes = WRITES_OUTPUT},
        {"load", "STATS", "apply those, and fit none", .text = &norm.load},
        {0},
    };
    const struct command command = {
        .name = "nn-prep norm",
        .operands = "[DATA]...",
        .summary = "Shift and scale each feature, or each channel of an image.",
        .example = "nn-prep audio wav | nn-prep norm --per-item > train.nnt",
        .options = options,
        .most_operands = ANY_NUMBER,
    };

    struct prep prep = {0};
    struct output statistics = {0};
    if (prep_start(&prep, &command, NULL, argc, argv) < 0 || check(&norm, save, &prep) < 0 ||
        (save && output_open(&statistics, save, OUTPUT_BINARY) < 0))
        return prep_finish(&prep, output_finish(&statistics, -1));
    norm.paths = prep.operands.word;
    norm.path_count = prep.operands.count;
    norm.save = save ? &statistics : NULL;
    return prep_finish(&prep, output_finish(&statistics, prep_norm(&prep.job, &norm)));
}
