#include "prep/audio/window.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

size_t window_peek(struct window *window, off_t at, void *bytes, size_t size)
{
    off_t left = window_size(window) - at;
    ssize_t got = 0;
    if (left > 0)
        got = pread(window->descriptor, bytes, smaller(size, (size_t)left), window->start + at);
    if (got < 0) {
        window->cause = errno;
        got = 0;
    }
    memset((char *)bytes + got, 0, size - (size_t)got);
    for (size_t i = 0; i < window->patch.size; i++) {
        off_t place = window->patch.at + (off_t)i - at;
        if (place >= 0 && place < got)
            ((unsigned char *)bytes)[place] = window->patch.bytes[i];
    }
    return (size_t)got;
}

uint64_t window_number(struct window *window, struct field field)
{
    unsigned char bytes[sizeof(uint64_t)];
    window_peek(window, field.at, bytes, field.size);
    uint64_t number = 0;
    for (size_t i = 0; i < field.size; i++)
        number = number << 8 | bytes[field.big_endian ? i : field.size - 1 - i];
    return number;
}

void window_patch(struct window *window, struct field field, uint64_t number)
{
    window->patch.at = field.at;
    window->patch.size = field.size;
    for (size_t i = 0; i < field.size; i++, number >>= 8)
        window->patch.bytes[field.big_endian ? field.size - 1 - i : i] = number & 0xff;
}

bool window_holds(struct window *window, off_t at, const char *text)
{
    char bytes[8];
    window_peek(window, at, bytes, strlen(text));
    return memcmp(bytes, text, strlen(text)) == 0;
}

uint64_t window_left(const struct window *window, off_t at)
{
    return at < window_size(window) ? (uint64_t)(window_size(window) - at) : 0;
}

void window_advance(struct window *window, off_t at)
{
    window->start = at < window_size(window) ? window->start + at : window->end;
    window->patch.at -= at;
    window->next = 0;
}

ssize_t window_read(void *context, void *bytes, size_t size)
{
    struct window *window = context;
    ssize_t got = (ssize_t)window_peek(window, window->next, bytes, size);
    window->next += got;
    return got;
}

off_t window_seek(void *context, off_t offset, int whence)
{
    struct window *window = context;
    off_t from = whence == SEEK_END ? window_size(window) : whence == SEEK_CUR ? window->next : 0;
    off_t to;
    if (__builtin_add_overflow(from, offset, &to) || to < 0)
        return -1;
    return window->next = to;
}
