/*
 * The first rows of a table, held in memory, from which its dialect is worked out.
 *
 * A sample starts as all zeros, and owns its cells. Errors do not name the file.
 */
#ifndef PREP_TABLE_SAMPLE_H
#define PREP_TABLE_SAMPLE_H

#include "base/cell.h"
#include "base/sheet.h"

enum { SAMPLE_ROWS = 1000 };

struct sample {
    size_t width, rows; /* row 0 is the top one, which may be a header */
    uint64_t line[SAMPLE_ROWS];
    uint64_t title_line; /* of the last row above the top that does not fill the columns, or 0 */
    uint64_t top_end;    /* the top row's last line, or that of the dashes under it */
    bool top_quoted, top_underlined;

    struct buffer text;
    size_t *starts, capacity;
};

/* What stands in a column, below its top. */
struct profile {
    size_t numbers, texts, times; /* times are among the texts */
    bool top_recurs, fractions, amounts;
};

/* Whether so many rows and cells are enough to go by. */
bool sample_is_full(size_t rows, size_t cells);
/* Takes, in the place of those that it had, the next rows of the sheet that have `width` cells. */
int sample_take(struct sample *sample, struct sheet *sheet, size_t width, bool may_have_title);
struct profile sample_profile(const struct sample *sample, size_t column);
void sample_free(struct sample *sample);

/* Whether a row's first cell is "#", alone or before a blank. */
bool opens_remark(const char *cell);

static inline const char *sample_cell(const struct sample *sample, size_t row, size_t column)
{
    return sample->text.bytes + sample->starts[row * sample->width + column];
}

#endif
