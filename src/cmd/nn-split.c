#include "cmd/tool.h"
#include "tensor/split.h"

/* `given` says, for each kind of split, whether its option was. */
static int settle(struct split *split, const bool *given)
{
    if (given[SPLIT_SHARDS] + given[SPLIT_FOLDS] + given[SPLIT_HOLDOUT] != 1)
        return failure_as(STATUS_USAGE,
                          "give one of --shards and --holdout, or --folds; try --help");
    while (!given[split->kind])
        split->kind++;
    if (split->kind == SPLIT_HOLDOUT && (split->holdout == 0 || split->holdout == 1))
        return failure_as(STATUS_USAGE, "--holdout must be above 0 and below 1");
    return split->prefix ? 0 : failure_as(STATUS_USAGE, "--prefix is needed; try --help");
}

int main(int argc, char **argv)
{
    struct split split = {.parts = 2, .seed = 1};
    bool given[SPLIT_KINDS] = {0};
    const struct option_entry options[] = {
        {"shards", "N", "write P0.nnt, P1.nnt, ..., with equal rows", .whole = &split.parts,
         .least = 1, .most = MOST_PARTS, .given = &given[SPLIT_SHARDS]},
        {"folds", "K", "write P0.nnt, P1.nnt, ..., with equal shares of each class",
         .whole = &split.parts, .least = 2, .most = MOST_PARTS, .given = &given[SPLIT_FOLDS]},
        {"holdout", "FRACTION", "put FRACTION in Ptest.nnt, and the rest in Ptrain.nnt",
         .real = &split.holdout, .most = 1, .given = &given[SPLIT_HOLDOUT]},
        {"group", "REGEX", "keep together the items whose names give the same match",
         .text = &split.group},
        {"prefix", "P", "how the files' names begin", .text = &split.prefix},
        {"seed", "N", "for the choice of items (1)", .whole = &split.seed, .most = MOST_SEED},
        {0},
    };
    const struct command command = {
        .name = "nn-split",
        .operands = "[DATA]...",
        .summary = "Deal a data set's items out to shards, to folds, or to training and test sets.",
        .example = "nn-split --holdout 0.1 --prefix digits- digits.nnt",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    if (settle(&split, given) < 0)
        return tool_finish(-1);
    return tool_finish(split_data(&split, files.word, files.count));
}
