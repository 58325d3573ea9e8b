/*
 * Where the labels of recordings are looked up: a folder of label files, or an HTK master label
 * file, which is held whole.
 *
 * A store owns what it holds, and borrows its options. Errors name the label file.
 */
#ifndef PREP_AUDIO_STORE_H
#define PREP_AUDIO_STORE_H

#include "prep/audio/segments.h"

enum label_format { LABELS_HTK, LABELS_TIMIT, LABELS_TEXTGRID, LABELS_AUDACITY };

struct label_options {
    const char *path;       /* NULL where frames have no labels of their own */
    const char *tier;       /* of a TextGrid, or NULL */
    const char *unlabelled; /* the label for time that has none, or NULL */
};

struct label_store {
    const struct label_options *options;
    bool is_folder;
    struct segments all;   /* every entry's, end to end */
    struct names keys;     /* paths without extensions, and their last components */
    struct entry *entries; /* one a key */
    size_t capacity;
};

/* One label file, for a recording of this rate. */
int labels_read(struct segments *segments, const char *path, enum label_format format, size_t rate,
                const struct label_options *options);

/* Free it even on failure. */
int label_store_open(struct label_store *store, const struct label_options *options);
/* Replaces `segments` with those of a recording of this rate. Safe on many threads at once. */
int label_store_find(const struct label_store *store, const char *recording, size_t rate,
                     struct segments *segments);
void label_store_free(struct label_store *store);

#endif
