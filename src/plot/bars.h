/*
 * The importance of columns as bars, in the format that their path names. The caller owns
 * everything.
 */
#ifndef PLOT_BARS_H
#define PLOT_BARS_H

#include "eval/importance.h"

enum { MOST_BARS = 40 };

/* The greatest MOST_BARS of them, each with a line from its least repeat to its greatest. */
int bars_draw(const char *path, const struct importance *importance);

#endif
