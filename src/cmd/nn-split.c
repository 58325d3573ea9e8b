#include <sys/resource.h>

#include "cmd/tool.h"
#include "tensor/split.h"

static int check(const struct split *split, bool holdout_given)
{
    if (holdout_given == (split->shards > 0))
        return failure_as(STATUS_USAGE, "give one of --shards and --holdout; try --help");
    if (holdout_given && (split->holdout == 0 || split->holdout == 1))
        return failure_as(STATUS_USAGE, "--holdout must be above 0 and below 1");
    return split->prefix ? 0 : failure_as(STATUS_USAGE, "--prefix is needed; try --help");
}

/* Every shard is open at once. */
static void allow_most_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int main(int argc, char **argv)
{
    struct split split = {.seed = 1};
    bool holdout_given = false;
    const struct option_entry options[] = {
        {"shards", "N", "write P0.nnt, P1.nnt, ..., with equal rows", .whole = &split.shards,
         .least = 1, .most = MOST_SHARDS},
        {"holdout", "FRACTION", "put FRACTION in Ptest.nnt, and the rest in Ptrain.nnt",
         .real = &split.holdout, .most = 1, .given = &holdout_given},
        {"prefix", "P", "how the files' names begin", .text = &split.prefix},
        {"seed", "N", "for the choice of items (1)", .whole = &split.seed, .most = MOST_SEED},
        {0},
    };
    const struct command command = {
        .name = "nn-split",
        .operands = "[DATA]...",
        .summary = "Deal a data set's items out to shards, or to a training set and a test set.",
        .example = "nn-split --holdout 0.1 --prefix digits- digits.nnt",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    if (check(&split, holdout_given) < 0)
        return tool_finish(-1);
    allow_most_open_files();
    return tool_finish(split_data(&split, files.word, files.count));
}
