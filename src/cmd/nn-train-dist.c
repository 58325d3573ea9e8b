#include "cmd/tool.h"
#include "cmd/training-options.h"
#include "dist/driver.h"
#include "model/store.h"
#include "tensor/split.h"

static struct driver driver = {.asked = {.trainer = "nn-train-cpu", .runner = "nn-run-shards"}};

static void end_by_signal(int signal_number)
{
    driver_clear(&driver, false);
    tool_end_by_signal(signal_number);
}

static int train(const char *path)
{
    if (driver.asked.shards == 0)
        return failure_as(STATUS_USAGE, "--shards is needed; try --help");
    if (driver.asked.momentum >= 1)
        return failure_as(STATUS_USAGE, "--outer-momentum must be below 1");
    if (output_probe(path, OUTPUT_BINARY) < 0 || driver_run(&driver) < 0)
        return -1;
    progress_clear();
    return model_save(&driver.run.model, path);
}

int main(int argc, char **argv)
{
    static atomic_int never;
    struct sharding *asked = &driver.asked;
    const char *path = NULL;
    const struct option_entry options[] = {
        {"shards", "N", "how many copies to train", .whole = &asked->shards, .least = 1,
         .most = MOST_PARTS},
        {"sshlogin", "HOSTS", "[SLOTS/][SSH COMMAND ]HOST,...; ':' is this machine (:)",
         .list = &asked->logins},
        {"trainer", "TOOL", "what each worker runs (nn-train-cpu)", .text = &asked->trainer},
        {"rounds", "N", "merges in the whole run (by shards and steps)", .whole = &asked->rounds,
         .least = 1, .most = UINT32_MAX},
        {"outer-momentum", "M", "on the merged update (by shards)", .real = &asked->momentum,
         .most = 1, .given = &asked->momentum_given},
        {"exchange", EXCHANGE_CHOICES, "what is sent each round (updates, if the runner can)",
         .choice = &asked->exchange},
        {"bits", CODE_WIDTH_CHOICES, "a weight, in updates; 2 is for a slow link (4)",
         .choice = &asked->width},
        {"work", "DIR", "keep progress in DIR, and resume from it", .text = &asked->work},
        {"timeout", "SECONDS", "give up on a worker's round (by its size, or others' times)",
         .whole = &asked->timeout, .least = 1, .most = 1e9},
        {"runner", "PROGRAM", "runs the workers (nn-run-shards)", .text = &asked->runner},
        {"threads", "N", "for each worker (the cores, shared out)", .whole = &asked->threads,
         .least = 1, .most = MOST_THREADS},
        {.table = training_options},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-train-dist",
        .operands = "MODEL [DATA]...",
        .summary = "Train copies of a model on shards of the data, here or over ssh, merging them "
                   "after each round.\nThe defaults of --rate, --momentum, --warmup and --schedule "
                   "depend on the "
                   "shards; those below are one shard's.",
        .example = "nn-train-dist --shards 8 --sshlogin ash,elm --work rounds -o model.nnt "
                   "first.nnt train.nnt",
        .options = options,
        .least_operands = 1,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);
    training_options_settle();
    asked->trainer_options = options_in(&command, training_options);
    driver.run = (struct training){&training_settings,  &cpu_backend,        files.word[0],
                                   files.word + 1,      files.count - 1,     .interruption = &never,
                                   .command = &command, .given = files.given};
    tool_catch_signals(end_by_signal);
    int result = train(path);
    driver_clear(&driver, result == 0);
    tool_catch_signals(tool_end_by_signal);
    driver_close(&driver);
    return tool_finish(result);
}
