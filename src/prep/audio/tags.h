/*
 * The ID3 and APE tags, and the padding, that music programs put around sound of any format. The
 * window is borrowed.
 */
#ifndef PREP_AUDIO_TAGS_H
#define PREP_AUDIO_TAGS_H

#include "prep/audio/window.h"

/* Each gives the place after what it passes, which may be nothing. */
off_t pass_zeros(struct window *window, off_t at);
off_t pass_tag(struct window *window, off_t at);
off_t pass_tags(struct window *window, off_t at);

/* Ends the window before the tag of the oldest kind, which is always last, if there is one. */
void drop_id3v1(struct window *window);

#endif
