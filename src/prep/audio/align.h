/*
 * From a recording's segments to a class for each of its frames. Everything is borrowed.
 */
#ifndef PREP_AUDIO_ALIGN_H
#define PREP_AUDIO_ALIGN_H

#include "prep/audio/frames.h"
#include "prep/audio/segments.h"

enum { MOST_STATES = 100 };

/* The caller sets the first group of fields, and zeroes the rest. */
struct alignment {
    const struct segments *segments;
    const struct analyser *analyser;
    size_t states;
    struct names *classes; /* gains each class as its first frame is met */

    uint64_t frame;
    size_t segment, state;
    int32_t class; /* of that segment and state */
};

/* Gives `label` to all of the recording that has none. */
int alignment_fill(struct segments *segments, const struct analyser *analyser,
                   const struct extent *extent, const char *label);
/* Fails unless the segments cover the recording, give or take two frames. */
int alignment_check(const struct segments *segments, const struct analyser *analyser,
                    const struct extent *extent);
/* The classes of the next `count` frames. */
int alignment_next(struct alignment *alignment, int32_t *labels, size_t count);

#endif
