/*
 * Convolutions over time: strided ones first, and then residual blocks. The rules were chosen on
 * validation items of AN4, of Russian phones, of spoken digits and of motion from a watch.
 */
#include "model/auto.h"

/* Of a clip's rows, once they are strided. */
enum { POOLED_ROWS = 48, MOST_HALVINGS = 6 };

struct design {
    size_t width, halvings, blocks;
    double dropout, epochs, batch;
    double speed, gain, smoothing; /* for classes */
    const char *ending;
};

/* Speech has a unit for every 40 ms at the most, but other signals may be busier. */
static struct design for_transcripts(const struct sequence_stats *stats)
{
    double rows = (double)stats->rows;
    struct design design = {
        .width = 192 + 64 * (rows >= 1e6) + 128 * (rows >= 1e7),
        .halvings = 2,
        .blocks = 8,
        .dropout = 0.15,
        .epochs = 66 * pow(2.5e5 / rows, 0.4),
        .batch = 8 * sqrt(rows),
        .speed = 0.15,
        .gain = 0.5,
        .ending = "dense ctc",
    };
    while (design.halvings && stats->crowded[design.halvings] > stats->items / 50)
        design.halvings--;
    return design;
}

static struct design for_frames(const struct sequence_stats *stats, bool classes)
{
    double rows = (double)stats->rows;
    return (struct design){
        .width = rows < 1e5 ? 96 : 192,
        .blocks = 6,
        .dropout = 0.1,
        .epochs = 8 * pow(2.5e5 / rows, 0.4),
        .batch = 4 * sqrt(rows),
        .speed = 0.15,
        .gain = 0.5,
        .ending = classes ? "dense softmax" : "dense",
    };
}

/* Few clips have few voices among them, which strong changes must make up for. */
static struct design for_clips(const struct sequence_stats *stats, bool classes)
{
    double items = (double)stats->items, length = (double)stats->rows / items;
    struct design design = {
        .width = items < 3000 ? 96 : 192,
        .halvings = 1,
        .blocks = 4,
        .dropout = 0.1,
        .epochs = 60 * pow(1000 / items, 0.4),
        .batch = length * fmin(fmax(sqrt(items), 8), 128),
        .speed = 0.3,
        .gain = 1.5,
        .smoothing = 0.1,
        .ending = classes ? "timepool dense softmax" : "timepool dense",
    };
    while (design.halvings < MOST_HALVINGS && ldexp(length, -(int)design.halvings) > POOLED_ROWS)
        design.halvings++;
    return design;
}

static int choose_layers(struct model *model, struct design design)
{
    struct words words = {"norm"};
    for (size_t i = 0; i < larger(design.halvings, 1); i++)
        SAY(&words, " tdnn:%zu:5:stride=%d batchnorm relu", design.width, design.halvings ? 2 : 1);
    for (size_t i = 0; i < design.blocks; i++)
        SAY(&words, " residual tdnn:%zu:3:dilation=%zu batchnorm relu dropout:%g end", design.width,
            design.halvings ? 1 + i / 2 % 2 : (size_t)1 << i / 2, design.dropout);
    SAY(&words, " %s", design.ending);
    return adopt_layers(model, &words);
}

/* Only filter banks have neighbouring features, and a target may depend on speed or loudness. */
static int choose_training(struct model *model, struct design design, double rows)
{
    const char *feature = meta_get(&model->schema.settings, "feature.feature");
    bool banks = feature && strcmp(feature, "fbank") == 0, classes = model->classes.count;
    double batch = exp2(round(log2(fmin(design.batch, 32768))));
    double epochs = fmin(ceil(design.epochs), 200), steps = epochs * ceil(rows / batch);
    struct words words = {""};
    SAY(&words,
        "--optimizer muon --epochs %.0f --batch %.0f --rate %.2g --warmup 20 --schedule linear",
        epochs, batch, fmin(1.4 / sqrt(steps), 0.02));
    if (classes)
        SAY(&words, " --speed %g --time-mask 12", design.speed);
    if (classes && design.smoothing > 0)
        SAY(&words, " --label-smoothing %g", design.smoothing);
    if (classes && banks)
        SAY(&words, " --gain %g", design.gain);
    if (banks)
        SAY(&words, " --frequency-mask %zu", shape_size(&model->schema.shape) / 5);
    return adopt_training(model, &words);
}

int auto_for_sequences(struct model *model, const struct sequence_stats *stats)
{
    bool classes = model->classes.count;
    struct design design = schema_has_transcripts(&model->schema) ? for_transcripts(stats)
                           : stats->answers_vary                  ? for_frames(stats, classes)
                                                                  : for_clips(stats, classes);
    return choose_layers(model, design) < 0 ? -1
                                            : choose_training(model, design, (double)stats->rows);
}
