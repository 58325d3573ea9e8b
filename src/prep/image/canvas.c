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

int canvas_begin(struct canvas *canvas, struct size stored, enum orientation orientation)
{
    if (larger(stored.width, stored.height) > MOST_SIDE ||
        stored.width * stored.height > MOST_PIXELS)
        return failure("is %zux%zu, past the limit of %d pixels, or of %d a side", stored.width,
                       stored.height, MOST_PIXELS, MOST_SIDE);
    canvas->size = canvas->wanted.width ? canvas->wanted : turned(stored, orientation);
    canvas->from = stored;
    canvas->to = turned(canvas->size, orientation);
    canvas->orientation = orientation;
    canvas->lines = 0;

    size_t across = canvas->to.width * canvas->channels, values = across * canvas->to.height;
    if (values > MOST_ROW_VALUES)
        return failure("%zux%zu is past the limit of %d values an image; shrink it with --size",
                       canvas->size.width, canvas->size.height, MOST_ROW_VALUES);
    if (RESERVE(canvas->pixels, canvas->pixel_capacity, values) < 0 ||
        RESERVE(canvas->line, canvas->line_capacity, 3 * stored.width + 2 * across) < 0)
        return -1;
    canvas->narrowed = canvas->line + 3 * stored.width;
    canvas->sums = canvas->narrowed + across;
    memset(canvas->sums, 0, across * sizeof *canvas->sums);
    return 0;
}

static void make_gray(double *line, size_t width)
{
    for (size_t x = 0; x < width; x++)
        line[x] = (299 * line[3 * x] + 587 * line[3 * x + 1] + 114 * line[3 * x + 2]) / 1000;
}

static void narrow(struct canvas *canvas)
{
    size_t from = canvas->from.width, to = canvas->to.width, channels = canvas->channels;
    memset(canvas->narrowed, 0, to * channels * sizeof *canvas->narrowed);
    for (size_t old = 0, new = 0, at = 0, end; old < from; at = end) {
        end = smaller((old + 1) * to, (new + 1) * from);
        for (size_t i = 0; i < channels; i++)
            canvas->narrowed[new *channels + i] +=
                (double)(end - at) * canvas->line[old * channels + i];
        old += end == (old + 1) * to;
        new += end == (new + 1) * from;
    }
}

static float *pixel_at(const struct canvas *canvas, size_t along, size_t line)
{
    size_t x = canvas->orientation & TRANSPOSED ? line : along;
    size_t y = canvas->orientation & TRANSPOSED ? along : line;
    if (canvas->orientation & MIRRORED)
        x = canvas->size.width - 1 - x;
    if (canvas->orientation & UPSIDE_DOWN)
        y = canvas->size.height - 1 - y;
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
    if (canvas->channels == 1)
        make_gray(canvas->line, canvas->from.width);
    narrow(canvas);

    size_t from = canvas->from.height, to = canvas->to.height;
    size_t at = canvas->lines++ * to, last = at + to;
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
