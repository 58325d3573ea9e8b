/*
 * Labelled stretches of time, from ESPS, HTK and TIMIT label files and HTK master label files.
 *
 * Times are whole ticks, so that the formats agree exactly on which segment holds an instant.
 * Both structures start as all zeros, and own what they hold. Errors name the label file.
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

/* Where labels are looked up: a folder of files, or a master label file, which is held whole. */
struct label_store {
    const char *path; /* borrowed */
    bool is_folder;
    struct segments all;   /* every entry's, end to end */
    struct names keys;     /* paths without extensions, and their last components */
    struct entry *entries; /* one a key */
    size_t capacity;
};

/* An ESPS file; or else lines of START END LABEL, whose times count `per_second` to the second. */
int segments_read(struct segments *segments, const char *path, size_t per_second);
void segments_free(struct segments *segments);

int label_store_open(struct label_store *store, const char *path);
/* Replaces `segments` with those of a recording of this rate. Safe on many threads at once. */
int label_store_find(const struct label_store *store, const char *recording, size_t rate,
                     struct segments *segments);
void label_store_free(struct label_store *store);

#endif
