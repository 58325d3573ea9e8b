/*
 * A file or pipe in someone else's format, read as bytes or as lines. zlib unpacks gzip, and iconv
 * turns other encodings into UTF-8.
 *
 * An input borrows its path, and owns all else. Its errors do not name the file: callers, who
 * know the line or item as well, put `name` in front.
 */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include <iconv.h>
#include <stdint.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/unpack.h"

enum { MOST_LINE_BYTES = 64 << 20 };

enum input_mode {
    INPUT_ONCE,
    INPUT_AGAIN, /* it can be rewound, for which a pipe is spooled to TMPDIR */
    INPUT_LIVE,  /* a line is given as soon as it ends */
};

struct input {
    const char *name; /* for messages */
    uint64_t line;    /* the number of the last that was read, from 1 */
    bool failed;
    bool forgiving; /* set it to have a zero byte read as "?", and too long a line cut */
    enum input_mode mode;
    bool after_return; /* the last line ended in a CR, whose LF may be still to come */

    struct unpacker *file;
    unsigned char *block;
    size_t next, end;
    struct buffer text;

    iconv_t decoder;
    char *encoded; /* what has been read, and not yet decoded; NULL where there is no decoder */
    size_t encoded_size;
};

/*
 * The encoding of all the text that this run reads, by iconv's name for it. It is set once, from
 * the command line. While it is NULL, bytes are taken as they are.
 */
extern const char *input_encoding;

/* "standard input" for "-", and otherwise the path. */
const char *input_name(const char *path);
/* But the tool's own copies of a user's file, whose paths begin alike, go by the user's name. */
void input_set_alias(const char *prefix, const char *name);
/* A descriptor, which the caller closes. "-" is standard input, which can be had only once. */
int open_descriptor(const char *path);
/* The same, but it can seek. `*piped` tells whether that took a copy in TMPDIR. */
int open_seekable(const char *path, bool *piped);

/* Close it even on failure. */
int input_open(struct input *input, const char *path, enum input_mode mode);
int input_rewind(struct input *input);
void input_close(struct input *input);

/* The next byte, which stays unread. EOF at the end, and on failure, which sets `failed`. */
int input_peek(struct input *input);
int input_byte(struct input *input);
/* Exactly `size` bytes. */
int input_read(struct input *input, void *bytes, size_t size);
/* The same, into a buffer that grows only as bytes arrive: `size` may be a header's false claim. */
int input_fill(struct input *input, struct buffer *buffer, size_t size);
/* Fails unless all has been read, which is also when gzip's checksum is tested. */
int input_expect_end(struct input *input);

/*
 * 1 with the next line, or 0 at the end. A line ends in LF, CR LF or CR, which is taken off, as
 * is a byte-order mark. The caller may change it, and it lasts until the next read.
 */
int input_line(struct input *input, char **line);
/* True where `text` is not UTF-8, and then the last failure goes on to name --encoding. */
bool advise_encoding(const char *text);
/* Cuts the blanks off both ends of `text`, in place. */
char *trim(char *text);

#endif
