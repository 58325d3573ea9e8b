/*
 * Reads a data set: every stream of some files, as one series of rows with one list of classes.
 *
 * The reader borrows its paths, and owns all else. With SOURCE_ONCE, what it gives lasts until
 * the next read. Its errors name the file.
 */
#ifndef TENSOR_READER_H
#define TENSOR_READER_H

#include "tensor/chunk.h"
#include "tensor/range.h"

struct reader {
    /*
     * The first stream's, with which all others agree. As streams are read, `type` widens to
     * hold them all, and ANSWERS_NUMBERS gives way to ANSWERS_CLASSES if they are mixed.
     */
    struct schema schema;
    struct meta notes;    /* the first stream's whole begin record */
    struct names classes; /* met so far, in order of meeting; numbered labels keep their numbers */
    struct names categories; /* of typed data, met so far; only if `keeps_categories` is set */
    bool keeps_categories;
    uint64_t rows, items, streams;
    uint64_t fingerprint; /* of the files that have been read to their ends */
    const char *name;     /* of the file being read */
    const char *shard;    /* "I/N" from the notes, while every stream says the same; or NULL */
    bool finite_only;     /* set it to have infinities and NaNs refused, by row, but for gaps */

    /* A chunk's label L is class class_map[class_base + L], with class_base as it was then. */
    int32_t *class_map;
    size_t class_base, class_map_size, class_map_capacity;

    char *const *paths;
    size_t path_count, opened;
    enum source_mode mode;
    struct source *sources;
    struct schema stream_schema;
    struct chunk_reader stream;
    bool finished;
    uint64_t rows_before_file;

    /* The place of reader_next() in its chunk. */
    struct chunk chunk;
    size_t next_row, next_end;
    int32_t *labels;
    size_t label_capacity;
};

/* No paths means standard input. Reads as far as the first schema. Close it even on failure. */
int reader_open(struct reader *reader, char *const *paths, size_t count, enum source_mode mode);
/* Takes over a source that is open already, such as one that has been peeked at. */
int reader_adopt(struct reader *reader, struct source *source);
void reader_close(struct reader *reader);

/* Use one of these two. Each gives 1, or 0 once every stream has been seen to end properly. */
int reader_next_chunk(struct reader *reader, struct chunk *chunk);
/* A range's labels are places in reader->classes; in typed data, or NO_LABEL. */
int reader_next(struct reader *reader, struct row_range *range);
/* Of the last chunk: typed data that was made for scoring may lack some. */
int reader_check_answers(const struct reader *reader, const struct chunk *chunk);
/* Whether the next reader_next() will read, and so may wait: the time to flush any results. */
bool reader_may_wait(const struct reader *reader);

#endif
