#include "prep/audio/mpeg.h"

#include "base/error.h"

/*
 * Left to resync, libmpg123 takes any four bytes that look like a header for a frame. At the start
 * of a stream it wants two frames in a row. So it is made to stop, and is then opened anew.
 */
static const long flags = MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_NO_RESYNC;

static int give_up(const struct mpeg *mpeg)
{
    return failure("cannot be read as MPEG audio: %s", mpg123_strerror(mpeg->handle));
}

int mpeg_next_run(struct mpeg *mpeg, struct window *window)
{
    bool first = !mpeg->handle;
    if (!first)
        window_advance(window, mpg123_tell_stream(mpeg->handle));
    mpeg_close(mpeg);
    window->next = 0;
    mpg123_handle *handle = mpeg->handle = mpg123_new(NULL, NULL);
    if (!handle)
        return failure("out of memory");
    if (mpg123_param(handle, MPG123_FLAGS, flags, 0) != MPG123_OK ||
        (!first && mpg123_param(handle, MPG123_RESYNC_LIMIT, -1, 0) != MPG123_OK) ||
        mpg123_replace_reader_handle(handle, window_read, window_seek, NULL) != MPG123_OK ||
        mpg123_open_handle(handle, window) != MPG123_OK)
        return give_up(mpeg);
    int encoding;
    if (mpg123_getformat(handle, &mpeg->rate, &mpeg->channels, &encoding) != MPG123_OK)
        return 0;
    if (encoding != MPG123_ENC_FLOAT_32)
        return failure("this build of libmpg123 does not decode to 32-bit floats");
    /* Without the size of the file it has nothing to guess a length from. */
    mpg123_set_filesize(handle, 0);
    mpeg->stated = mpg123_length(handle);
    return 1;
}

bool mpeg_begins_soon(struct window *window)
{
    enum { MOST_FRAME_BYTES = 4096, CONVINCING_FRAMES = 8 }; /* AAC can pass for two or three */
    struct mpeg mpeg = {0};
    bool found =
        mpeg_next_run(&mpeg, window) > 0 && mpg123_framepos(mpeg.handle) < MOST_FRAME_BYTES;
    for (size_t i = 0; found && i < CONVINCING_FRAMES; i++)
        found = mpg123_framebyframe_next(mpeg.handle) == MPG123_OK;
    mpeg_close(&mpeg);
    return found;
}

ssize_t mpeg_read(struct mpeg *mpeg, float *samples, size_t count)
{
    size_t size = (size_t)mpeg->channels * sizeof *samples, done = 0;
    int status =
        mpeg->ended ? MPG123_DONE : mpg123_read(mpeg->handle, samples, count * size, &done);
    if (status == MPG123_NEW_FORMAT)
        return failure("its rate or its channels change part of the way through");
    if (status == MPG123_ERR && mpg123_errcode(mpeg->handle) == MPG123_OUT_OF_MEM)
        return give_up(mpeg);
    mpeg->ended = status != MPG123_OK;
    return (ssize_t)(done / size);
}

void mpeg_close(struct mpeg *mpeg)
{
    if (mpeg->handle)
        mpg123_delete(mpeg->handle);
    *mpeg = (struct mpeg){0};
}
