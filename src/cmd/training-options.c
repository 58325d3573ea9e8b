#include "cmd/training-options.h"

#include "cmd/tool.h"

struct settings training_settings = {
    .epochs = 10,
    .batch = 256,
    .seed = 1,
    .memory = 1 << 30,
    .momentum = 0.9,
    .checkpoint_seconds = 300,
};
static bool rate_given, flip;

const struct option_entry training_options[] = {
    {"epochs", "N", "passes over the data (10)", .whole = &training_settings.epochs, .least = 1,
     .most = 1e7, .presettable = true},
    {"batch", "N", "rows a step (256)", .whole = &training_settings.batch, .least = 1,
     .most = MOST_BATCH, .presettable = true},
    {"optimizer", OPTIMIZER_CHOICES, "(adamw)", .choice = &training_settings.optimizer,
     .presettable = true},
    {"rate", "R", "learning rate (adamw: 0.001, sgd: 0.05, muon: 0.05)",
     .real = &training_settings.rate, .most = 1e38, .given = &rate_given, .presettable = true},
    {"momentum", "M", "of the gradient's average (0.9)", .real = &training_settings.momentum,
     .most = 1, .presettable = true},
    {"decay", "W", "weight decay (0)", .real = &training_settings.decay, .most = 1e6,
     .presettable = true},
    {"schedule", SCHEDULE_CHOICES, "of the rate (cosine)", .choice = &training_settings.schedule,
     .presettable = true},
    {"warmup", "STEPS", "raise the rate from zero over STEPS", .whole = &training_settings.warmup,
     .most = 1e15, .presettable = true},
    {"clip", "NORM", "scale the gradient down to NORM", .real = &training_settings.clip,
     .most = 1e38, .presettable = true},
    {"label-smoothing", "P", "spread P of a label over all classes",
     .real = &training_settings.smoothing, .most = 1, .presettable = true},
    {"class-weights", "LIST", "'balanced', or CLASS=WEIGHT,...",
     .text = &training_settings.class_weights},
    {"freeze", "body|N-M", "leave these layers as they are; body is all before the last dense",
     .text = &training_settings.freeze},
    {"shift", "N", "move images by up to N pixels, at random", .whole = &training_settings.shift,
     .most = 1e6, .presettable = true},
    {"crop", "P", "cut up to the share P from images' sides, and enlarge",
     .real = &training_settings.crop, .most = 0.9, .presettable = true},
    {"erase", "N", "blank a square of N pixels, at random", .whole = &training_settings.erase,
     .most = 1e6, .presettable = true},
    {"mirror", MIRROR_CHOICES, "images, left to right (off)", .choice = &training_settings.mirror,
     .presettable = true},
    {"flip", NULL, "the same as --mirror random", .flag = &flip},
    {"speed", "P", "make items up to the share P longer or shorter",
     .real = &training_settings.speed, .most = 0.5, .presettable = true},
    {"gain", "X", "raise or lower each item's features by up to X, and tilt them",
     .real = &training_settings.gain, .most = 1e6, .presettable = true},
    {"time-mask", "N", "blank up to N frames in a row, in each hundred",
     .whole = &training_settings.time_mask, .most = FRAMES_A_TIME_MASK / 2.0, .presettable = true},
    {"frequency-mask", "N", "blank two bands of up to N features, in each item",
     .whole = &training_settings.frequency_mask, .most = 1e6, .presettable = true},
    {"valid", "DATA", "score DATA after each epoch", .text = &training_settings.valid},
    {"holdout", "P", "score the share P of the rows, and do not train on it",
     .real = &training_settings.holdout, .most = 0.5, .presettable = true},
    {"patience", "N", "stop N epochs after the best, and write that",
     .whole = &training_settings.patience, .most = 1e7, .presettable = true},
    {"average", "P", "write the mean weights of the last share P of the run",
     .real = &training_settings.average, .most = 1, .presettable = true},
    {"precision", PRECISION_CHOICES, "of the products (auto)",
     .choice = &training_settings.precision},
    {"memory", "SIZE", "hold at most SIZE of data at a time (1G)",
     .bytes = &training_settings.memory, .least = 1, .most = 0x1p50, .presettable = true},
    {"seed", "N", "for shuffles, dropout and shifts (1)", .whole = &training_settings.seed,
     .most = MOST_SEED},
    {"checkpoint", "FILE", "save progress in FILE, and resume from it",
     .text = &training_settings.checkpoint, .writes = WRITES_OUTPUT},
    {"checkpoint-every", "SECONDS", "as well as after each epoch (300)",
     .real = &training_settings.checkpoint_seconds, .most = 1e9},
    {"log", "FILE", "write a row of figures an epoch", .text = &training_settings.log,
     .writes = WRITES_OUTPUT},
    {0},
};

void training_options_settle(void)
{
    static const double usual_rates[] = {
        [OPTIMIZER_ADAMW] = 0.001, [OPTIMIZER_SGD] = 0.05, [OPTIMIZER_MUON] = 0.05};
    if (!rate_given)
        training_settings.rate = usual_rates[training_settings.optimizer];
    if (flip && !training_settings.mirror)
        training_settings.mirror = MIRROR_RANDOM;
}
