/*
 * The sigma-tau plot: each source's Allan deviation against tau. The caller owns everything.
 */
#ifndef PLOT_SIGMA_H
#define PLOT_SIGMA_H

#include "plot/curves.h"

/* The "logs" are tables of the kind SERIES_ALLAN. */
int sigma_draw(const struct curves *curves, const char *path, enum plot_format format);

#endif
