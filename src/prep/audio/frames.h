/*
 * A whole recording to its rows of features, in constant memory. Everything is borrowed.
 */
#ifndef PREP_AUDIO_FRAMES_H
#define PREP_AUDIO_FRAMES_H

#include <stdint.h>

#include "prep/audio/mel.h"
#include "prep/audio/sound.h"
#include "prep/spill.h"

/* With deltas, a row is the features, their slopes, and the slopes of those. */
enum { DELTA_PARTS = 3 };

struct extent {
    uint64_t samples, frames;
};

/* Writes a row of floats to `rows` for each whole frame. */
int frames_extract(struct sound *sound, const struct analyser *analyser, bool deltas,
                   struct spill *rows, struct extent *extent);

#endif
