/*
 * Label files: ESPS, HTK, TIMIT and Audacity's, which have a line for each segment, and Praat's
 * TextGrid.
 *
 * Each reader adds to the caller's segments, and borrows all else. Errors do not name the file.
 */
#ifndef PREP_AUDIO_LABELS_H
#define PREP_AUDIO_LABELS_H

#include "base/input.h"
#include "prep/audio/segments.h"

/* Both take an ESPS file too, for which they rewind the input. TIMIT counts samples at `rate`. */
int read_htk(struct input *input, struct segments *segments);
int read_timit(struct input *input, size_t rate, struct segments *segments);
int read_audacity(struct input *input, struct segments *segments);
/* The interval tier of that name; with NULL, the only one. */
int read_textgrid(struct input *input, const char *tier, struct segments *segments);

/* For master label files. The first gives 1 with the next line that is not blank, trimmed. */
int next_label_line(struct input *input, char **line);
/* `first` is where this recording's segments begin. */
int add_htk_line(struct segments *segments, size_t first, char *line);

#endif
