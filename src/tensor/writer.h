/*
 * Writes a data set: gathers ranges of rows into chunks, in the stored type.
 *
 * The writer borrows its output, and its lists of classes and categories. Those may grow while
 * rows are written, which is how a producer streams without knowing them in advance.
 */
#ifndef TENSOR_WRITER_H
#define TENSOR_WRITER_H

#include "tensor/range.h"
#include "tensor/schema.h"
#include "tensor/sink.h"

struct writer {
    uint64_t rows, items;           /* so far */
    const struct names *categories; /* for typed data, set it once the writer is open */
    size_t categories_written;      /* set it to 0 on emptying that list */

    struct sink sink;
    struct schema schema; /* without its settings */
    const struct names *classes;
    size_t classes_written, chunk_rows, held_rows;
    struct buffer values, answers, ends, names;
    bool inside_item, any_name;
};

/*
 * Labels are places in `classes`; with ANSWERS_NUMBERS it may be NULL. `notes`, which may be NULL
 * too, are further pairs for the begin record. Call writer_finish() even if this fails.
 */
int writer_open(struct writer *writer, struct output *output, const struct schema *schema,
                const struct names *classes, const struct meta *notes);
/* Copies the rows, or refuses a value past the stored type. An empty range may end an item. */
int writer_add(struct writer *writer, const struct row_range *range);
/* Sends what is held down the pipe now, for a reader that is waiting on this item. */
int writer_flush(struct writer *writer);
/* Ends the stream unless `result` is negative, and frees the writer. All zeros is fine then. */
int writer_finish(struct writer *writer, int result);

#endif
