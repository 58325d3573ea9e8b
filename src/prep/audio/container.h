/*
 * Where the sound lies in a file, and whether all of it is there.
 *
 * libsndfile takes the lesser of a stated length and the true one, and says nothing. So lengths
 * are checked here, before it sees the file. A container owns its descriptor, and its errors do
 * not name the file.
 */
#ifndef PREP_AUDIO_CONTAINER_H
#define PREP_AUDIO_CONTAINER_H

#include <stdbool.h>

#include "prep/audio/window.h"

struct container {
    struct window window; /* what a decoder should see */
    bool is_mpeg;         /* it holds bare MPEG audio frames */

    off_t size;
    bool piped, is_ogg;
};

/* Close it even on failure. */
int container_open(struct container *container, const char *path);
/* Ogg files may be joined end to end. 1 with the window on the next of them, or 0. */
int container_next_link(struct container *container);
void container_close(struct container *container);

#endif
