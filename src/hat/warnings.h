/*
 * Warnings about sources that can be worked on, but are unlikely to be what the user meant.
 * Everything is borrowed.
 */
#ifndef HAT_WARNINGS_H
#define HAT_WARNINGS_H

#include "hat/sources.h"

/* Judges by the present block, which should be the first. */
void warn_of_values(const struct sources *sources);
/* Once all have been read. */
void warn_of_streams(const struct sources *sources);

#endif
