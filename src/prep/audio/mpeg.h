/*
 * MP3, and MPEG audio's other layers, through libmpg123. libsndfile would stop at a length that it
 * has guessed from the first frame.
 *
 * A decoder reads one run: frames that follow one another with only tags between. It starts as all
 * zeros, and borrows its window. Its errors do not name the file.
 */
#ifndef PREP_AUDIO_MPEG_H
#define PREP_AUDIO_MPEG_H

#include <mpg123.h>
#include <stdbool.h>
#include <stdint.h>

#include "prep/audio/window.h"

struct mpeg {
    long rate;
    int channels;
    int64_t stated; /* samples of a channel, by the encoder's header; or 0 */

    mpg123_handle *handle;
    bool ended;
};

/* For a file that no signature tells: an MP3 cut out of a broadcast begins within a frame. */
bool mpeg_begins_soon(struct window *window);
/* 1 with the window's first run, or with the one after the last; 0 where there is none. */
int mpeg_next_run(struct mpeg *mpeg, struct window *window);
/* Up to `count` samples of each channel, interleaved. 0 at the end of the run. */
ssize_t mpeg_read(struct mpeg *mpeg, float *samples, size_t count);
void mpeg_close(struct mpeg *mpeg);

#endif
