/*
 * Labelled stretches of time.
 *
 * Times are whole ticks, so that the formats of label files agree exactly on which segment holds
 * an instant. A list starts as all zeros, and owns what it holds.
 */
#ifndef PREP_AUDIO_SEGMENTS_H
#define PREP_AUDIO_SEGMENTS_H

#include "base/memory.h"
#include "base/names.h"

enum { TICKS_PER_SECOND = 10000000 }; /* HTK's unit */

struct segment {
    int64_t start, end;
    int32_t label; /* a place in `labels` */
};

/* One recording's: in order, not overlapping, and none empty. */
struct segments {
    struct segment *segment;
    size_t count, capacity;
    struct names labels;
};

/* False for a time before the start, or absurdly late. */
bool to_ticks(double seconds, int64_t *ticks);
double seconds_of(int64_t ticks);

/* Passes over one without length or label. It must not overlap those from place `first` on. */
int segments_add(struct segments *segments, size_t first, int64_t start, int64_t end,
                 const char *label);
/* Puts segments that were added out of order in order, and fails if two overlap. */
int segments_sort(struct segments *segments);
/* Gives `label` to all the time before `end` that has none. */
int segments_fill(struct segments *segments, int64_t end, const char *label);
void segments_free(struct segments *segments);

#endif
