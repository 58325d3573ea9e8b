#include "cmd/prep.h"
#include "prep/image/image.h"

static int parse_size(const char *text, struct size *size)
{
    struct shape shape;
    if (!shape_parse(text, &shape) || shape.rank != 2 || shape_size(&shape) > MOST_ROW_VALUES)
        return failure_as(STATUS_USAGE,
                          "--size: '%s' is not WxH, such as 64x48, of at most %d pixels", text,
                          MOST_ROW_VALUES);
    *size = (struct size){shape.axis[0], shape.axis[1]};
    return 0;
}

int image_main(int argc, char **argv)
{
    struct image_options image = {0};
    const char *size = NULL;
    const struct option_entry settings[] = {
        {"fit", FIT_CHOICES, "an image of other proportions (stretch)", .choice = &image.fit},
        {0},
    };
    const struct option_entry options[] = {
        {"gray", NULL, "one channel, not three", .flag = &image.gray},
        {"size", "WxH", "resize each image, by averaging", .text = &size},
        CORPUS_OPTIONS(&image.corpus),
        {0},
    };
    const struct command command = {
        .name = "nn-prep image",
        .operands = "[FILE|DIR]...",
        .summary = "Turn PNG, JPEG and WebP into rows. A subfolder's name is its files' label.",
        .example = "nn-prep image --size 64x64 photos > train.nnt",
        .options = options,
        .most_operands = ANY_NUMBER,
    };

    struct prep prep = {0};
    if (prep_start(&prep, &command, settings, argc, argv) < 0 ||
        (size && parse_size(size, &image.size) < 0))
        return prep_finish(&prep, -1);
    image.corpus.paths = prep.operands.word;
    image.corpus.path_count = prep.operands.count;
    return prep_finish(&prep, prep_image(&prep.job, &image));
}
