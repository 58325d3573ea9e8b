/*
 * A stretch of a file, which a decoder takes for a whole one. Some of its bytes may be replaced as
 * they are read, to mend a header. The descriptor is borrowed.
 */
#ifndef PREP_AUDIO_WINDOW_H
#define PREP_AUDIO_WINDOW_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct window {
    int descriptor;
    off_t start, end; /* in the file */
    off_t next;       /* from `start`, as are the places that the functions take */
    struct {
        off_t at;
        size_t size;
        unsigned char bytes[8];
    } patch;
    int cause; /* the errno of any read that failed, which looked like the end */
};

/* A number in a header. */
struct field {
    off_t at;
    size_t size;
    bool big_endian;
};

static inline off_t window_size(const struct window *window)
{
    return window->end - window->start;
}

/* How many bytes there were at that place. It fills the rest with zeros. */
size_t window_peek(struct window *window, off_t at, void *bytes, size_t size);
uint64_t window_number(struct window *window, struct field field);
/* Whether `text`, of at most 8 bytes, is at that place. */
bool window_holds(struct window *window, off_t at, const char *text);
/* How many bytes there are from that place on. */
uint64_t window_left(const struct window *window, off_t at);

/* Makes the field read as `number`. There is room for one patch. */
void window_patch(struct window *window, struct field field, uint64_t number);
/* Makes the window begin at that place. */
void window_advance(struct window *window, off_t at);

/* As read() and lseek(), for decoders to call back. */
ssize_t window_read(void *window, void *bytes, size_t size);
off_t window_seek(void *window, off_t offset, int whence);

#endif
