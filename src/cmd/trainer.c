#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cmd/mains.h"
#include "cmd/tool.h"
#include "cmd/training-options.h"
#include "dist/worker.h"
#include "model/store.h"
#include "train/run.h"

static atomic_int interruption;

static void note_signal(int signal_number)
{
    interruption = signal_number;
}

static void handle_polite_signals(void (*handler)(int))
{
    static const int polite[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(polite); i++)
        if (signal(polite[i], handler) == SIG_IGN)
            signal(polite[i], SIG_IGN);
}

static int probe(const struct variant *variant, const struct settings *settings, const char *path)
{
    if (settings_check(settings) < 0 || (path && output_probe(path, OUTPUT_BINARY) < 0) ||
        variant->table->init_device() < 0)
        return -1;
    struct device_info device = variant->table->device_info();
    printf("version\t%s\nprecision\t%s\ncores\t%zu\ngpus\t%zu\n", NNPIPE_VERSION,
           device.precision == PRECISION_BF16 ? "bf16" : "fp32", usable_cores(), device.gpus);
    return 0;
}

static int train(struct training *run, const char *path, struct hidden *lock)
{
    const char *checkpoint = run->settings->checkpoint;
    if (output_probe(path, OUTPUT_BINARY) < 0 ||
        (checkpoint && checkpoint_lock(lock, checkpoint) < 0) || training_read(run) < 0 ||
        training_prepare(run) < 0)
        return -1;
    /* With a checkpoint to write, a signal waits for the present steps to end. */
    if (checkpoint)
        handle_polite_signals(note_signal);
    int finished = training_run(run);
    handle_polite_signals(tool_end_by_signal);
    progress_clear();
    if (finished >= 0 && interruption)
        tool_end_by_signal(interruption);
    if (finished < 0 || model_save(&run->model, path) < 0)
        return -1;
    if (checkpoint && unlink(checkpoint) < 0 && errno != ENOENT)
        return failure_errno("%s", checkpoint);
    return 0;
}

int trainer_main(const struct variant *variant, int argc, char **argv)
{
    struct settings *settings = &training_settings;
    const char *path = NULL, *round = NULL;
    size_t rounds = 0;
    int width = FOUR_BITS;
    bool probing = false;
    const struct option_entry options[] = {
        {.table = training_options},
        {"round", "K/N", "do only the Kth of N equal parts of the run", .text = &round},
        {"worker", "N", "be a worker of nn-train-dist, for a run of N rounds", .whole = &rounds,
         .least = 1, .most = UINT32_MAX},
        {"worker-bits", CODE_WIDTH_CHOICES, "a weight, in that worker's messages (4)",
         .choice = &width},
        {"probe", NULL, "only check the options, and describe this machine", .flag = &probing},
        THREADS_OPTION(&settings->threads),
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = variant->name,
        .operands = "MODEL [DATA]...",
        .summary = variant->summary,
        .example = variant->example,
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);
    training_options_settle();
    if (round && !fraction_parse(round, &settings->round))
        return tool_finish(
            failure_as(STATUS_USAGE, "--round: '%s' is not K/N, with K from 1 to N", round));
    if (width != FOUR_BITS && !rounds)
        return tool_finish(failure_as(STATUS_USAGE, "--worker-bits needs --worker"));
    if (probing)
        return tool_finish(probe(variant, settings, path));
    if (files.count == 0)
        return tool_finish(failure_as(STATUS_USAGE, "too few operands: expected %s; try --help",
                                      command.operands));

    struct training run = {settings,
                           variant->table,
                           files.word[0],
                           files.word + 1,
                           files.count - 1,
                           .interruption = &interruption,
                           .command = &command,
                           .given = files.given};
    struct hidden lock = {0};
    int result = rounds ? worker_serve(&run, rounds, width, path) : train(&run, path, &lock);
    training_close(&run);
    checkpoint_unlock(&lock);
    return tool_finish(result);
}
