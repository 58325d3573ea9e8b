/*
 * Takes an image from a decoder, line by line, and makes it the tensor that was asked for: gray or
 * colour, resized, and upright. A large photograph is thus never whole in memory.
 *
 * A canvas starts as all zeros, serves image after image, and owns its arrays.
 */
#ifndef PREP_IMAGE_CANVAS_H
#define PREP_IMAGE_CANVAS_H

#include "base/memory.h"

enum { MOST_PIXELS = 1 << 28, MOST_SIDE = 1000000 };

struct size {
    size_t width, height;
};

/* How stored lines lie in the picture: the bits are applied in this order. */
enum orientation { UPRIGHT = 0, TRANSPOSED = 1, MIRRORED = 2, UPSIDE_DOWN = 4 };

/* How an image of another shape takes the wanted one. Both of the last keep to its middle. */
enum fit { FIT_STRETCH, FIT_CROP, FIT_PAD };
#define FIT_CHOICES "stretch|crop|pad"

struct canvas {
    /* The caller sets these. */
    struct size wanted; /* zeros for each image's own */
    enum fit fit;
    size_t channels; /* 1 or 3 */
    bool rounded;

    /* The result: height x width x channels, from 0 to 255. */
    struct size size;
    float *pixels;

    double *line; /* a decoder puts red, green and blue here, from 0 to 255 */

    struct size from, to;    /* as the lines are stored, and less any margins */
    struct size cut, margin; /* before the first of those; and before the second, in the picture */
    enum orientation orientation;
    size_t lines;
    double *narrowed, *sums;
    size_t pixel_capacity, line_capacity;
};

int canvas_begin(struct canvas *canvas, struct size stored, enum orientation orientation);
/* Takes `line`. After the last, `pixels` is complete. */
void canvas_add_line(struct canvas *canvas);
void canvas_free(struct canvas *canvas);

#endif
