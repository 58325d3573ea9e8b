/*
 * Drawing by gnuplot: a script is gathered in a scratch file, and then run.
 *
 * A plot owns its script and its output. Users' text must enter the script through plot_text().
 */
#ifndef PLOT_GNUPLOT_H
#define PLOT_GNUPLOT_H

#include "base/output.h"

enum plot_format { PLOT_TEXT, PLOT_PNG, PLOT_SVG, PLOT_SCRIPT };
/* In the order of the enum, for an option's table. */
#define PLOT_FORMAT_CHOICES "text|png|svg|gnuplot"

enum { PLOT_LETTER_WIDTH = 8 }; /* in pixels, about */

struct plot {
    enum plot_format format;
    struct output output;
    FILE *script;
};

/* By the extension. PLOT_TEXT for any other, and for NULL. */
enum plot_format plot_format_of(const char *path);
/* Fails early unless the path names a PNG or SVG file that can be written. */
int plot_probe(const char *path);

/* The size is in pixels, or for text in characters. Call plot_finish() even if this fails. */
int plot_begin(struct plot *plot, const char *path, enum plot_format format, size_t width,
               size_t height);
/* Writes a string constant that gnuplot will show as it is. A tic's label is also a format. */
void plot_text(struct plot *plot, const char *text, bool is_tic);
/* The axes, grid and key of a plot of lines. */
void plot_frame(struct plot *plot);
/* For the line at `place`, from 0. */
const char *plot_colour(size_t place);
/* Draws the plot unless `result` is negative, and frees it. */
int plot_finish(struct plot *plot, int result);

#endif
