#include "prep/audio/tags.h"

off_t pass_zeros(struct window *window, off_t at)
{
    char bytes[512];
    for (size_t size; (size = window_peek(window, at, bytes, sizeof bytes));)
        for (size_t i = 0; i < size; i++, at++)
            if (bytes[i])
                return at;
    return at;
}

off_t pass_tag(struct window *window, off_t at)
{
    enum { ID3V2_BYTES = 10, HAS_FOOTER = 0x10, APE_BYTES = 32 };
    if (window_holds(window, at, "APETAGEX"))
        return at + APE_BYTES + (off_t)window_number(window, (struct field){at + 12, 4, false});
    if (!window_holds(window, at, "ID3"))
        return at;
    unsigned char header[ID3V2_BYTES];
    window_peek(window, at, header, sizeof header);
    off_t size = 0;
    for (size_t i = 6; i < ID3V2_BYTES; i++)
        size = size << 7 | (header[i] & 0x7f);
    return at + size + (header[5] & HAS_FOOTER ? 2 : 1) * ID3V2_BYTES;
}

/* Taggers leave padding that their tags do not count. */
off_t pass_tags(struct window *window, off_t at)
{
    for (off_t next; (next = pass_tag(window, at)) > at;)
        at = pass_zeros(window, next);
    return at;
}

/* The padding of its comment tells it from samples that happen to spell its name. */
void drop_id3v1(struct window *window)
{
    enum { ID3V1_BYTES = 128, COMMENT_END = 125 };
    off_t at = window_size(window) - ID3V1_BYTES;
    if (at > 0 && window_holds(window, at, "TAG") &&
        (window_number(window, (struct field){at + COMMENT_END, 1, false}) | ' ') == ' ')
        window->end -= ID3V1_BYTES;
}
