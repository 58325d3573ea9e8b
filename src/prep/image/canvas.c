/*
 * Resizing is by area: a new pixel is the mean of what it covers. With N pixels becoming M, lengths
 * are counted in units of which an old pixel has M and a new one N, so every weight is whole, and
 * an even colour comes through exactly.
 */
#include "prep/image/canvas.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensor/schema.h"

static struct size turned(struct size size, enum orientation orientation)
{
    return orientation & TRANSPOSED ? (struct size){size.height, size.width} : size;
}

/* The largest size inside `outer` that has the proportions of `inner`. */
static struct size fitted(struct size inner, struct size outer)
{
    size_t width = (outer.height * inner.width + inner.height / 2) / inner.height;
    size_t height = (outer.width * inner.height + inner.width / 2) / inner.width;
    return (struct size){larger(smaller(width, outer.width), 1),
                         larger(smaller(height, outer.height), 1)};
}

static struct size margin_of(struct size inner, struct size outer)
{
    return (struct size){(outer.width - inner.width) / 2, (outer.height - inner.height) / 2};
}

/* Margins are measured in the upright picture, so that the way it is stored changes nothing. */
static void lay_out(struct canvas *canvas, struct size stored, enum orientation orientation)
{
    struct size whole = turned(stored, orientation);
    struct size used = canvas->fit == FIT_CROP ? fitted(canvas->size, whole) : whole;
    struct size filled = canvas->fit == FIT_PAD ? fitted(whole, canvas->size) : canvas->size;
    struct size cut = margin_of(used, whole);
    if (orientation & MIRRORED)
        cut.width = whole.width - used.width - cut.width;
    if (orientation & UPSIDE_DOWN)
        cut.height = whole.height - used.height - cut.height;
    canvas->from = turned(used, orientation);
    canvas->to = turned(filled, orientation);
    canvas->cut = turned(cut, orientation);
    canvas->margin = margin_of(filled, canvas->size);
    canvas->orientation = orientation;
    canvas->lines = 0;
}

int canvas_begin(struct canvas *canvas, struct size stored, enum orientation orientation)
{
    if (larger(stored.width, stored.height) > MOST_SIDE ||
        stored.width * stored.height > MOST_PIXELS)
        return failure("is %zux%zu, past the limit of %d pixels, or of %d a side", stored.width,
                       stored.height, MOST_PIXELS, MOST_SIDE);
    canvas->size = canvas->wanted.width ? canvas->wanted : turned(stored, orientation);
    lay_out(canvas, stored, orientation);

    size_t across = canvas->to.width * canvas->channels;
    size_t values = canvas->size.width * canvas->size.height * canvas->channels;
    if (values > MOST_ROW_VALUES)
        return failure("%zux%zu is past the limit of %d values an image; shrink it with --size",
                       canvas->size.width, canvas->size.height, MOST_ROW_VALUES);
    if (RESERVE(canvas->pixels, canvas->pixel_capacity, values) < 0 ||
        RESERVE(canvas->line, canvas->line_capacity, 3 * stored.width + 2 * across) < 0)
        return -1;
    canvas->narrowed = canvas->line + 3 * stored.width;
    canvas->sums = canvas->narrowed + across;
    memset(canvas->sums, 0, across * sizeof *canvas->sums);
    memset(canvas->pixels, 0, values * sizeof *canvas->pixels);
    return 0;
}

static void make_gray(double *line, size_t width)
{
    for (size_t x = 0; x < width; x++)
        line[x] = (299 * line[3 * x] + 587 * line[3 * x + 1] + 114 * line[3 * x + 2]) / 1000;
}

static void narrow(struct canvas *canvas, const double *line)
{
    size_t from = canvas->from.width, to = canvas->to.width, channels = canvas->channels;
    memset(canvas->narrowed, 0, to * channels * sizeof *canvas->narrowed);
    for (size_t old = 0, new = 0, at = 0, end; old < from; at = end) {
        end = smaller((old + 1) * to, (new + 1) * from);
        for (size_t i = 0; i < channels; i++)
            canvas->narrowed[new *channels + i] += (double)(end - at) * line[old * channels + i];
        old += end == (old + 1) * to;
        new += end == (new + 1) * from;
    }
}

static float *pixel_at(const struct canvas *canvas, size_t along, size_t line)
{
    size_t x = canvas->orientation & TRANSPOSED ? line : along;
    size_t y = canvas->orientation & TRANSPOSED ? along : line;
    struct size filled = turned(canvas->to, canvas->orientation);
    x = canvas->margin.width + (canvas->orientation & MIRRORED ? filled.width - 1 - x : x);
    y = canvas->margin.height + (canvas->orientation & UPSIDE_DOWN ? filled.height - 1 - y : y);
    return canvas->pixels + (y * canvas->size.width + x) * canvas->channels;
}

static void finish_line(struct canvas *canvas, size_t line)
{
    double area = (double)(canvas->from.width * canvas->from.height), *sum = canvas->sums;
    for (size_t along = 0; along < canvas->to.width; along++) {
        float *pixel = pixel_at(canvas, along, line);
        for (size_t i = 0; i < canvas->channels; i++, *sum++ = 0)
            pixel[i] = canvas->rounded ? (float)(int)(*sum / area + 0.5) : (float)(*sum / area);
    }
}

void canvas_add_line(struct canvas *canvas)
{
    size_t from = canvas->from.height, to = canvas->to.height, number = canvas->lines++;
    if (number < canvas->cut.height || number >= canvas->cut.height + from)
        return;
    double *used = canvas->line + 3 * canvas->cut.width;
    if (canvas->channels == 1)
        make_gray(used, canvas->from.width);
    narrow(canvas, used);

    size_t at = (number - canvas->cut.height) * to, last = at + to;
    for (size_t end; at < last; at = end) {
        size_t line = at / from;
        end = smaller(last, (line + 1) * from);
        for (size_t i = 0; i < canvas->to.width * canvas->channels; i++)
            canvas->sums[i] += (double)(end - at) * canvas->narrowed[i];
        if (end == (line + 1) * from)
            finish_line(canvas, line);
    }
}

void canvas_free(struct canvas *canvas)
{
    free(canvas->pixels);
    free(canvas->line);
    *canvas = (struct canvas){0};
}
