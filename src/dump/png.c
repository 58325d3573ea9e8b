/* A look at what went in: a contact sheet of images, or the spectrogram of one sequence. */
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "dump/dump.h"

enum {
    MOST_FRAMES = 30000,
    MOST_VALUES = 1 << 25,
    MOST_SIDE = 1000000,
    GUTTER = 2,
    GUTTER_SHADE = 128
};

/* The rows that are to be drawn. */
struct excerpt {
    const char *item; /* or NULL for the first */
    size_t width, most_rows;
    double *values;
    size_t rows, capacity;
    bool cut;

    uint64_t items, item_number;
    bool taking;
};

/* Values become shades from 0 to 255 by (value - least) * gain. */
struct shading {
    double least, gain;
};

static bool is_wanted(const struct excerpt *excerpt, const struct row_range *range, bool sequences)
{
    if (!excerpt->item)
        return !sequences || excerpt->rows == 0;
    if (excerpt->rows > 0)
        return false;
    return range->name ? strcmp(range->name, excerpt->item) == 0
                       : excerpt->items == excerpt->item_number;
}

static int add_range(struct excerpt *excerpt, const struct row_range *range, bool sequences)
{
    size_t width = excerpt->width;
    for (size_t row = 0; row < range->count; row++) {
        if (!sequences || (range->begins && row == 0)) {
            excerpt->items++;
            excerpt->taking = is_wanted(excerpt, range, sequences);
        }
        excerpt->cut |= excerpt->taking && excerpt->rows == excerpt->most_rows;
        if (!excerpt->taking || excerpt->cut)
            continue;
        if (RESERVE(excerpt->values, excerpt->capacity, (excerpt->rows + 1) * width) < 0)
            return -1;
        values_to_doubles(excerpt->values + excerpt->rows++ * width,
                          (const char *)range->values + row * width * dtype_size(range->type),
                          range->type, width);
    }
    return 0;
}

/* Bytes are shown as they are. Anything else is stretched from black to white. */
static struct shading shading_for(const struct excerpt *excerpt, enum dtype type)
{
    if (type == DTYPE_U8)
        return (struct shading){0, 1};
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < excerpt->rows * excerpt->width; i++) {
        least = fmin(least, excerpt->values[i]);
        most = fmax(most, excerpt->values[i]);
    }
    return (struct shading){least, most > least ? 255 / (most - least) : 0};
}

static png_byte shade(struct shading shading, double value)
{
    return (png_byte)fmin(255, fmax(0, (value - shading.least) * shading.gain + 0.5));
}

static png_bytep create(png_image *image, size_t width, size_t height, size_t channels)
{
    if (larger(width, height) > MOST_SIDE) {
        failure("the picture would be %zux%zu, past the limit of %d a side", width, height,
                MOST_SIDE);
        return NULL;
    }
    *image = (png_image){.version = PNG_IMAGE_VERSION,
                         .width = width,
                         .height = height,
                         .format = channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
    png_bytep pixels = allocate(width * height, channels);
    return pixels ? memset(pixels, GUTTER_SHADE, width * height * channels) : NULL;
}

/* Time runs to the right, and the first feature is at the bottom. */
static png_bytep draw_spectrogram(png_image *image, const struct excerpt *excerpt,
                                  struct shading shading)
{
    size_t frames = excerpt->rows, bins = excerpt->width;
    png_bytep pixels = create(image, frames, bins, 1);
    for (size_t frame = 0; pixels && frame < frames; frame++)
        for (size_t bin = 0; bin < bins; bin++)
            pixels[(bins - 1 - bin) * frames + frame] =
                shade(shading, excerpt->values[frame * bins + bin]);
    return pixels;
}

static png_bytep draw_sheet(png_image *image, const struct excerpt *excerpt,
                            const struct shape *shape, struct shading shading)
{
    size_t height = shape->axis[0], width = shape->axis[1], channels = shape->axis[2];
    size_t across = (size_t)ceil(sqrt((double)excerpt->rows)),
           down = divide_up(excerpt->rows, across);
    png_bytep pixels = create(image, across * (width + GUTTER) - GUTTER,
                              down * (height + GUTTER) - GUTTER, channels);
    const double *value = excerpt->values;
    for (size_t i = 0; pixels && i < excerpt->rows; i++) {
        size_t left = i % across * (width + GUTTER), top = i / across * (height + GUTTER);
        for (size_t y = top; y < top + height; y++)
            for (size_t x = 0; x < width * channels; x++)
                pixels[(y * image->width + left) * channels + x] = shade(shading, *value++);
    }
    return pixels;
}

static int draw(const struct excerpt *excerpt, const struct schema *schema, struct output *output)
{
    png_image image;
    struct shading shading = shading_for(excerpt, schema->type);
    png_bytep pixels = schema->sequences ? draw_spectrogram(&image, excerpt, shading)
                                         : draw_sheet(&image, excerpt, &schema->shape, shading);
    if (!pixels)
        return -1;
    int written = png_image_write_to_stdio(&image, output->stream, 0, pixels, 0, NULL);
    int result = output_check(output);
    free(pixels);
    return written || result < 0 ? result : failure("%s: %s", output->name, image.message);
}

int dump_png(struct reader *reader, struct output *output, const char *item, size_t count)
{
    const struct schema *schema = &reader->schema;
    const struct shape *shape = &schema->shape;
    if (!schema->sequences && (shape->rank != 3 || (shape->axis[2] != 1 && shape->axis[2] != 3)))
        return failure("%s: rows of the shape %s are neither images nor the frames of a recording",
                       reader->name, shape_text(shape).text);
    size_t wanted = schema->sequences ? MOST_FRAMES : count;
    struct excerpt excerpt = {item, shape_size(shape),
                              .most_rows = smaller(wanted, MOST_VALUES / shape_size(shape))};
    if (item && !parse_whole(item, &excerpt.item_number))
        excerpt.item_number = 0;
    reader->finite_only = true;

    struct row_range range;
    int result = 0;
    while (result == 0 && (result = reader_next(reader, &range)) > 0)
        result = add_range(&excerpt, &range, schema->sequences);
    if (result == 0 && excerpt.rows == 0)
        result = item ? failure("%s: has no item '%s'", reader->name, item)
                      : failure("%s: has no rows", reader->name);
    if (result == 0 && excerpt.cut && (schema->sequences || excerpt.rows < count))
        warning("the picture has room for only the first %zu rows", excerpt.rows);
    if (result == 0)
        result = draw(&excerpt, schema, output);
    free(excerpt.values);
    return result;
}
