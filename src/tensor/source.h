/*
 * Reads the streams in a file or pipe, record by record, and checks every byte on the way.
 *
 * A regular file is mapped. The source owns the mapping, and the buffer that a pipe's payloads
 * are read into; it borrows the path. Its errors name the file.
 */
#ifndef TENSOR_SOURCE_H
#define TENSOR_SOURCE_H

#include <time.h>

#include "tensor/meta.h"
#include "tensor/record.h"

enum source_mode {
    SOURCE_ONCE,  /* a payload lasts until the next read; memory stays constant */
    SOURCE_WHOLE, /* payloads last until the source is closed; a pipe is spooled to TMPDIR */
};

struct source {
    const char *name;     /* for messages */
    struct meta begin;    /* of the stream being read */
    struct meta end;      /* once source_next() has returned 0 */
    uint64_t streams;     /* begun so far */
    uint64_t fingerprint; /* of every record so far */

    enum source_mode mode;
    FILE *pipe;
    bool borrowed;
    struct buffer buffer;
    char *map;
    size_t map_size, released;
    const char *path;
    struct timespec changed; /* the mapped file, when `digest` was last known to be right */
    uint64_t digest;         /* as the fingerprint, but of this file alone */
    uint64_t offset, records;
    uint32_t chain;
    bool begun; /* source_peek() has read a begin record that source_begin() has yet to give */
};

/* A path of "-" is standard input, which one process can read only once. */
int source_open(struct source *source, const char *path, enum source_mode mode);
/* As SOURCE_ONCE, on a stream that it borrows, and of which it takes no more than it reads. */
void source_borrow(struct source *source, FILE *stream, const char *name);
void source_close(struct source *source);

/*
 * Starts the next stream: 1, or 0 where the file ends after a whole one. Unless `kind` is NULL,
 * a stream of another kind is refused.
 */
int source_begin(struct source *source, const char *kind);
/* The kind of the next stream, which is left for source_begin(); "" at the end of the file. */
const char *source_peek(struct source *source);
/* 1 with the stream's next record, or 0 once its end record has been read and checked. */
int source_next(struct source *source, struct record *record);
/*
 * Lets the last payload outlive the next few reads. From a pipe it moves into `keeper`, whose
 * earlier contents are given up. From a mapping it needs no help.
 */
void source_keep(struct source *source, struct buffer *keeper);

/*
 * For a source that has been read whole: a mapping follows its file, so this fails if what was
 * read has since been written over. It costs one stat() unless the file has been touched.
 */
int source_check_unchanged(struct source *source);

/* Adds a text record's NUL-terminated strings to `names`. Doubles are refused. */
int record_get_names(const struct record *record, struct names *names);

#endif
