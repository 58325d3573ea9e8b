#include "cmd/tool.h"
#include "model/merge.h"
#include "model/store.h"

static int check(const char *base, double momentum)
{
    if (momentum >= 1)
        return failure_as(STATUS_USAGE, "--outer-momentum must be below 1");
    return momentum > 0 && !base ? failure_as(STATUS_USAGE, "--outer-momentum needs --base") : 0;
}

int main(int argc, char **argv)
{
    const char *path = NULL;
    struct merge merge = {0};
    const struct option_entry options[] = {
        {"base", "MODEL", "the model that they were all trained from", .text = &merge.base},
        {"outer-momentum", "M", "Nesterov momentum on the way from the base (0)",
         .real = &merge.momentum, .most = 1},
        THREADS_OPTION(&merge.threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-merge",
        .operands = "MODEL...",
        .summary = "Average models that were trained on shards, by the rows that each has seen.",
        .example = "nn-merge --base model.nnt --outer-momentum 0.5 -o model.nnt part?.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);
    merge.paths = files.word;
    merge.count = files.count;

    struct model merged = {0};
    int result = check(merge.base, merge.momentum);
    if (result == 0)
        result = output_probe(path, OUTPUT_BINARY);
    if (result == 0)
        result = merge_models(&merge, &merged);
    if (result == 0)
        result = model_save(&merged, path);
    model_free(&merged);
    return tool_finish(result);
}
