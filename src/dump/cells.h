/*
 * Typed rows as text: categories by name, times in ISO 8601, and gaps as NA.
 *
 * It borrows the reader, and owns the rest.
 */
#ifndef DUMP_CELLS_H
#define DUMP_CELLS_H

#include "tensor/reader.h"

#define GAP_TEXT "NA"

struct cell_printer {
    const struct reader *reader;
    struct column_style *styles;
    struct names codes; /* a key for each column and code */
    const char **names; /* for each of those */
    size_t capacity, learnt;
};

/* Has the reader keep its categories. Free it even on failure. */
int cell_printer_start(struct cell_printer *printer, struct reader *reader);
/* One row, and the end of its line. */
int cell_printer_put(struct cell_printer *printer, FILE *stream, const double *row);
void cell_printer_free(struct cell_printer *printer);

static inline const char *class_text(const struct reader *reader, int32_t label)
{
    return label == NO_LABEL ? GAP_TEXT : reader->classes.name[label];
}

#endif
