#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cmd/mains.h"
#include "cmd/tool.h"
#include "model/store.h"
#include "train/run.h"

static const double usual_rates[] = {
    [OPTIMIZER_ADAMW] = 0.001, [OPTIMIZER_SGD] = 0.05, [OPTIMIZER_MUON] = 0.05};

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
        (checkpoint && checkpoint_lock(lock, checkpoint) < 0) || training_open(run) < 0)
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
    struct settings s = {.epochs = 10,
                         .batch = 256,
                         .seed = 1,
                         .memory = 1 << 30,
                         .momentum = 0.9,
                         .checkpoint_seconds = 300};
    const char *path = NULL, *round = NULL;
    bool rate_given = false, probing = false, flip = false;
    const struct option_entry options[] = {
        {"epochs", "N", "passes over the data (10)", .whole = &s.epochs, .least = 1, .most = 1e7,
         .presettable = true},
        {"batch", "N", "rows a step (256)", .whole = &s.batch, .least = 1, .most = MOST_BATCH,
         .presettable = true},
        {"optimizer", OPTIMIZER_CHOICES, "(adamw)", .choice = &s.optimizer, .presettable = true},
        {"rate", "R", "learning rate (adamw: 0.001, sgd: 0.05, muon: 0.05)", .real = &s.rate,
         .most = 1e38, .given = &rate_given, .presettable = true},
        {"momentum", "M", "of the gradient's average (0.9)", .real = &s.momentum, .most = 1,
         .presettable = true},
        {"decay", "W", "weight decay (0)", .real = &s.decay, .most = 1e6, .presettable = true},
        {"schedule", SCHEDULE_CHOICES, "of the rate (cosine)", .choice = &s.schedule,
         .presettable = true},
        {"warmup", "STEPS", "raise the rate from zero over STEPS", .whole = &s.warmup, .most = 1e15,
         .presettable = true},
        {"clip", "NORM", "scale the gradient down to NORM", .real = &s.clip, .most = 1e38,
         .presettable = true},
        {"label-smoothing", "P", "spread P of a label over all classes", .real = &s.smoothing,
         .most = 1, .presettable = true},
        {"class-weights", "LIST", "'balanced', or CLASS=WEIGHT,...", .text = &s.class_weights},
        {"freeze", "body|N-M", "leave these layers as they are; body is all before the last dense",
         .text = &s.freeze},
        {"shift", "N", "move images by up to N pixels, at random", .whole = &s.shift, .most = 1e6,
         .presettable = true},
        {"crop", "P", "cut up to the share P from images' sides, and enlarge", .real = &s.crop,
         .most = 0.9, .presettable = true},
        {"erase", "N", "blank a square of N pixels, at random", .whole = &s.erase, .most = 1e6,
         .presettable = true},
        {"mirror", MIRROR_CHOICES, "images, left to right (off)", .choice = &s.mirror,
         .presettable = true},
        {"flip", NULL, "the same as --mirror random", .flag = &flip},
        {"speed", "P", "make items up to the share P longer or shorter", .real = &s.speed,
         .most = 0.5, .presettable = true},
        {"gain", "X", "raise or lower each item's features by up to X, and tilt them",
         .real = &s.gain, .most = 1e6, .presettable = true},
        {"time-mask", "N", "blank up to N frames in a row, in each hundred", .whole = &s.time_mask,
         .most = FRAMES_A_TIME_MASK / 2.0, .presettable = true},
        {"frequency-mask", "N", "blank two bands of up to N features, in each item",
         .whole = &s.frequency_mask, .most = 1e6, .presettable = true},
        {"valid", "DATA", "score DATA after each epoch", .text = &s.valid},
        {"holdout", "P", "score the share P of the rows, and do not train on it",
         .real = &s.holdout, .most = 0.5, .presettable = true},
        {"patience", "N", "stop N epochs after the best, and write that", .whole = &s.patience,
         .most = 1e7, .presettable = true},
        {"average", "P", "write the mean weights of the last share P of the run",
         .real = &s.average, .most = 1, .presettable = true},
        {"precision", PRECISION_CHOICES, "of the products (auto)", .choice = &s.precision},
        {"memory", "SIZE", "hold at most SIZE of data at a time (1G)", .bytes = &s.memory,
         .least = 1, .most = 0x1p50, .presettable = true},
        {"seed", "N", "for shuffles, dropout and shifts (1)", .whole = &s.seed, .most = MOST_SEED},
        {"checkpoint", "FILE", "save progress in FILE, and resume from it", .text = &s.checkpoint,
         .writes = WRITES_OUTPUT},
        {"checkpoint-every", "SECONDS", "as well as after each epoch (300)",
         .real = &s.checkpoint_seconds, .most = 1e9},
        {"log", "FILE", "write a row of figures an epoch", .text = &s.log, .writes = WRITES_OUTPUT},
        {"round", "K/N", "do only the Kth of N equal parts of the run", .text = &round},
        {"probe", NULL, "only check the options, and describe this machine", .flag = &probing},
        THREADS_OPTION(&s.threads),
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
    if (!rate_given)
        s.rate = usual_rates[s.optimizer];
    if (flip && !s.mirror)
        s.mirror = MIRROR_RANDOM;
    if (round && !fraction_parse(round, &s.round))
        return tool_finish(
            failure_as(STATUS_USAGE, "--round: '%s' is not K/N, with K from 1 to N", round));
    if (probing)
        return tool_finish(probe(variant, &s, path));
    if (files.count == 0)
        return tool_finish(failure_as(STATUS_USAGE, "too few operands: expected %s; try --help",
                                      command.operands));

    struct training run = {&s,
                           variant->table,
                           files.word[0],
                           files.word + 1,
                           files.count - 1,
                           .interruption = &interruption,
                           .command = &command,
                           .given = files.given};
    struct hidden lock = {0};
    int result = train(&run, path, &lock);
    training_close(&run);
    checkpoint_unlock(&lock);
    return tool_finish(result);
}
