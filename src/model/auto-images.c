/*
 * The network follows Jordan's airbench (2024): whitening, and then groups that each halve the
 * image. The rules were chosen on validation rows of CIFAR-10, Fashion-MNIST and flower
 * photographs.
 */
#include "model/auto.h"

enum { LARGEST_SIDE = 64, MOST_STEM_STRIDE = 4, LAST_SIDE = 3, FIRST_WIDTH = 64, LAST_WIDTH = 256 };

/* Large images are cut into patches that do not overlap. Returns the shorter side that is left. */
static size_t add_stem(struct words *words, struct extent image)
{
    size_t side = smaller(image.height, image.width);
    size_t stride = smaller(divide_up(side, LARGEST_SIDE), MOST_STEM_STRIDE);
    size_t patch = larger(stride, 2);
    if (patch > side || patch * patch * image.channels > MOST_WHITENED) {
        SAY(words, " conv:%d:%zu:stride=%zu batchnorm gelu", FIRST_WIDTH, stride, stride);
        return side / stride;
    }
    SAY(words, " whiten:%zu:stride=%zu batchnorm gelu", patch, stride);
    return (side - patch) / stride + 1;
}

static int choose_layers(struct model *model)
{
    struct words words = {"norm"};
    size_t side = add_stem(&words, extent_of(&model->schema.shape)), groups = 0;
    while (side >> (groups + 1) >= LAST_SIDE)
        groups++;
    for (size_t group = 0; group < larger(groups, 2); group++) {
        size_t width =
            group && group + 2 >= groups ? LAST_WIDTH : smaller(FIRST_WIDTH << group, LAST_WIDTH);
        SAY(&words, " conv:%zu:3%s batchnorm gelu conv:%zu:3 batchnorm gelu", width,
            group < groups ? " maxpool:2" : "", width);
    }
    /* A class is the same wherever it shows, but a target may well be a place. */
    SAY(&words, model->classes.count ? " maxpool dense softmax" : " dense");
    return adopt_layers(model, &words);
}

/* Few images are gone through many times, and so need the more augmentation. */
static int choose_training(struct model *model, double rows, bool mirrors)
{
    struct extent image = extent_of(&model->schema.shape);
    size_t side = smaller(image.height, image.width);
    double epochs = fmin(ceil(16 * pow(5e4 / rows, 0.65)), 300);
    double batch = exp2(round(log2(fmin(fmax(2 * sqrt(rows), 16), 512))));
    batch = fmin(batch, exp2(fmax(floor(log2(4e6 / (double)(image.height * image.width))), 3)));
    double steps = epochs * ceil(rows / batch);
    struct words words = {""};
    SAY(&words,
        "--optimizer muon --epochs %.0f --batch %.0f --rate %.2g --momentum 0.6 "
        "--schedule linear",
        epochs, batch, fmin(4.2 / sqrt(steps), 0.2));
    if (model->classes.count) {
        SAY(&words, " --label-smoothing 0.2 --shift %zu --erase %zu", side / 16, side / 3);
        SAY(&words, "%s%s", rows < 2e4 ? " --crop 0.3" : "", mirrors ? " --mirror alternate" : "");
    }
    return adopt_training(model, &words);
}

int auto_for_images(struct model *model, uint64_t rows, bool mirrors)
{
    return choose_layers(model) < 0 ? -1 : choose_training(model, (double)rows, mirrors);
}
