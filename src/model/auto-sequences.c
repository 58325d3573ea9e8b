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
    const char *ending;
};

/* Speech has a unit for every 40 ms at the most, but other signals may be busier. */
static struct design for_transcripts(const struct sequence_stats *stats)
{
    double rows = (double)stats->rows;
    struct design design = {rows < 1e6   ? 192
                            : rows < 1e7 ? 256
                                         : 384,
                            2,
                            8,
                            0.15,
                            .epochs = 40 * pow(2.5e5 / rows, 0.4),
                            .batch = 8 * sqrt(rows),
                            "dense ctc"};
    while (design.halvings && stats->crowded[design.halvings] > stats->items / 50)
        design.halvings--;
    return design;
}

static struct design for_frames(const struct sequence_stats *stats, bool classes)
{
    double rows = (double)stats->rows;
    return (struct design){rows < 1e5 ? 96 : 192,
                           0,
                           6,
                           0.1,
                           .epochs = 8 * pow(2.5e5 / rows, 0.4),
                           .batch = 4 * sqrt(rows),
                           classes ? "dense softmax" : "dense"};
}

static struct design for_clips(const struct sequence_stats *stats, bool classes)
{
    double items = (double)stats->items, length = (double)stats->rows / items;
    struct design design = {items < 3000 ? 96 : 192,
                            1,
                            4,
                            0.1,
                            .epochs = 60 * pow(1000 / items, 0.4),
                            .batch = length * fmin(fmax(sqrt(items), 8), 128),
                            classes ? "timepool dense softmax" : "timepool dense"};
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

/* Only filter banks have neighbouring features, and a target may well depend on the speed. */
static int choose_training(struct model *model, struct design design, double rows)
{
    const char *feature = meta_get(&model->schema.settings, "feature.feature");
    double batch = exp2(round(log2(fmin(design.batch, 32768)))),
           epochs = fmin(ceil(design.epochs), 200);
    double steps = epochs * ceil(rows / batch);
    struct words words = {""};
    SAY(&words, "--epochs %.0f --batch %.0f --rate 0.003 --warmup %.0f --decay 0.05 --clip 1",
        epochs, batch, ceil(steps / 10));
    if (model->classes.count)
        SAY(&words, " --speed 0.15 --time-mask 12");
    if (feature && strcmp(feature, "fbank") == 0)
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
