/* Random graphs: layers on images and then layers on vectors, each in nested residual blocks. */
#include "base/random.h"
#include "trial.h"

enum { DEEPEST = 3, MOST_WORDS = 9 };

/* A window that changes the size of an image. */
struct resize {
    size_t side, stride, pad;
};

struct drawing {
    uint64_t key, draws;
    bool whole, images;
    FILE *words;
    struct extent extent;
    struct resize resizes[MOST_WORDS]; /* so far, on the way to here: a shortcut must do as much */
    size_t resize_count;
    struct {
        size_t channels, resize_count;
    } blocks[DEEPEST];
    size_t depth;
};

static size_t draw(struct drawing *to, size_t least, size_t most)
{
    return least + random_bits(to->key, to->draws++) % (most - least + 1);
}

static bool resize(struct drawing *to, struct resize by)
{
    struct extent *image = &to->extent;
    if (by.side > smaller(image->height, image->width) + 2 * by.pad)
        return false;
    image->height = (image->height + 2 * by.pad - by.side) / by.stride + 1;
    image->width = (image->width + 2 * by.pad - by.side) / by.stride + 1;
    to->resizes[to->resize_count++] = by;
    return true;
}

static void put_conv(struct drawing *to, size_t channels, struct resize by)
{
    fprintf(to->words, " conv:%zu:%zu:stride=%zu:pad=%zu", channels, by.side, by.stride, by.pad);
}

/* Half keep the shape, so that some blocks need no shortcut. */
static void add_product(struct drawing *to)
{
    bool keeps = draw(to, 0, 1);
    size_t channels = to->extent.channels = keeps ? to->extent.channels : draw(to, 2, 11);
    struct resize by = {.side = draw(to, 1, 4)};
    by.stride = draw(to, 1, 3);
    by.pad = draw(to, 0, by.side - 1);
    if (!to->images)
        fprintf(to->words, " dense:%zu", channels);
    else if (!keeps && resize(to, by))
        put_conv(to, channels, by);
    else
        fprintf(to->words, " conv:%zu:%zu", channels, by.side);
}

static void add_pooling(struct drawing *to)
{
    bool averages = draw(to, 0, !to->whole);
    struct resize by = {.side = draw(to, 2, 3)};
    by.stride = draw(to, 1, 3);
    by.pad = averages ? 0 : draw(to, 0, 1);
    if (!to->images || !resize(to, by))
        add_product(to);
    else if (averages)
        fprintf(to->words, " avgpool:%zu:stride=%zu", by.side, by.stride);
    else
        fprintf(to->words, " maxpool:%zu:stride=%zu:pad=%zu", by.side, by.stride, by.pad);
}

static void add_pointwise(struct drawing *to)
{
    static const char *const words[] = {"relu", "relu", "dropout:0.5", "tanh", "gelu", "batchnorm"};
    fprintf(to->words, " %s", words[draw(to, 0, to->whole ? 2 : COUNT_OF(words) - 1)]);
}

static void end_block(struct drawing *to)
{
    size_t first = to->blocks[--to->depth].resize_count, channels = to->extent.channels;
    if (first < to->resize_count || to->blocks[to->depth].channels != channels || !draw(to, 0, 3)) {
        fputs(" shortcut", to->words);
        for (size_t i = first; i < to->resize_count; i++)
            put_conv(to, channels, to->resizes[i]);
        if (first == to->resize_count)
            fprintf(to->words, to->images ? " conv:%zu:1" : " dense:%zu", channels);
        if (draw(to, 0, 1))
            add_pointwise(to);
    }
    fputs(" end", to->words);
}

static void add_layers(struct drawing *to, size_t count)
{
    static void (*const kinds[])(struct drawing *) = {add_product, add_product, add_pooling,
                                                      add_pointwise, add_pointwise};
    for (; count > 0; count--) {
        for (; to->depth < DEEPEST && !draw(to, 0, 2); to->depth++) {
            to->blocks[to->depth].channels = to->extent.channels;
            to->blocks[to->depth].resize_count = to->resize_count;
            fputs(" residual", to->words);
        }
        kinds[draw(to, 0, COUNT_OF(kinds) - 1)](to);
        while (to->depth && (count == 1 || !draw(to, 0, 2)))
            end_block(to);
    }
}

const struct trial_case *trial_random_case(uint64_t seed, bool whole)
{
    static char layers[4096];
    static struct short_text shape;
    static struct trial_case result;
    struct drawing to = {random_bits(seed, whole), .whole = whole, .images = true,
                         .words = fmemopen(layers, sizeof layers, "w")};
    to.extent.height = draw(&to, 5, 13);
    to.extent.width = draw(&to, 5, 13);
    to.extent.channels = draw(&to, 1, 3);
    shape = shape_text(&(struct shape){3, {to.extent.height, to.extent.width, to.extent.channels}});
    if (whole) /* or pooling might leave nothing but ones */
        add_product(&to);
    add_layers(&to, draw(&to, 2, whole ? 4 : MOST_WORDS));

    static const char *const bridges[] = {"", " maxpool", " avgpool"};
    fputs(bridges[draw(&to, 0, whole ? 1 : 2)], to.words);
    fprintf(to.words, " dense:%zu", to.extent.channels = draw(&to, 3, 19));
    to.images = false;
    add_layers(&to, draw(&to, 0, whole ? 2 : 4));
    fputs(" dense softmax", to.words);
    fclose(to.words);

    result = (struct trial_case){shape.text, layers + 1, draw(&to, 2, 9), .type = DTYPE_F32,
                                 .whole = whole};
    result.batch = draw(&to, 9, 21);
    return &result;
}
