/*
 * Reads the sources side by side, a block of rows at a time, as doubles. They are the columns of
 * one data set, or else a data set each. A block's size depends on the shape alone, and not on
 * how the streams were cut into chunks.
 *
 * Sources borrow their options and the pool, and own the rest. Their errors name the file.
 */
#ifndef HAT_SOURCES_H
#define HAT_SOURCES_H

#include "base/pool.h"
#include "tensor/reader.h"

/* The room for each source in a block is a multiple of this many values. */
enum { BLOCK_GRAIN = 512 };
/* The most for pairs times elements, and for pairs times rows where those are kept. */
enum { MOST_HELD = 1 << 27 };

struct source_options {
    char *const *paths; /* none means standard input */
    size_t path_count;
    const char *names;     /* joined by commas, or NULL */
    const char *reference; /* the name of a source of zeros, to go before the rest; or NULL */
    bool evenly_spaced;    /* refuse rows whose names are epochs at uneven steps */
    bool whole_samples;    /* a gap in one source is a gap in all */
};

struct stream {
    struct reader reader;
    struct row_range range; /* what is left of the last one */
    size_t filled;          /* rows in the present block */
    uint64_t names_hash;    /* of its items so far; 0 where none has a name */
    double epoch, step;     /* the last row's; NaN until they are known */
    bool failed;
    char failure[ERROR_SIZE];
};

struct sources {
    struct names names;
    struct shape shape; /* of one source's row */
    size_t elements;    /* in that shape */
    bool in_columns;
    size_t first_read; /* 1 after a reference, else 0 */
    uint64_t rows;     /* so far */

    /* The last block. Source S has it from values + S * stride, and the caller may write there. */
    double *values;
    size_t stride, block_rows, most_block_rows;

    const struct source_options *options;
    struct pool *pool;
    struct stream *streams;
    size_t stream_count;
};

/* Reads as far as the schemas. Close them even on failure. */
int sources_open(struct sources *sources, const struct source_options *options, struct pool *pool);
/* 1 with the next block, or 0 once all have been seen to end properly, and together. */
int sources_next(struct sources *sources);
void sources_close(struct sources *sources);

/* What a data set's settings say under `prefix` for a place in its rows, or NULL. */
const char *column_setting(const struct reader *reader, const char *prefix, size_t place);

static inline double *source_values(const struct sources *sources, size_t source)
{
    return sources->values + source * sources->stride;
}

#endif
