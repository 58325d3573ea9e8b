/*
 * Learning curves: a panel for each figure, with a colour for each log. The caller owns everything.
 */
#ifndef PLOT_CURVES_H
#define PLOT_CURVES_H

#include "base/options.h"
#include "plot/gnuplot.h"
#include "plot/series.h"

struct curves {
    const struct series *logs;
    size_t log_count;
    struct option_list columns; /* a panel each; with none, the loss and any accuracy */
    const char *title;          /* or NULL */
    bool log_scale;
    size_t width, height; /* 0 for a size that suits the format */
};

int curves_draw(const struct curves *curves, const char *path, enum plot_format format);

#endif
