/*
 * A table of text, as rows of cells. libcsv splits the lines, by the rules of RFC 4180. Blank
 * lines are passed over, and so is the frame that a database draws around its rows.
 *
 * A sheet borrows its path, and owns all else. Its errors do not name the file.
 */
#ifndef BASE_SHEET_H
#define BASE_SHEET_H

#include <csv.h>

#include "base/input.h"

enum { MOST_COLUMNS = 1 << 20 };

struct sheet {
    /* The last row that was read. It lasts until the next. */
    char **cells; /* with no blanks at their ends */
    size_t count;
    size_t filled; /* as far as the last cell that is not empty */
    uint64_t line; /* on which it begins */
    bool quoted;   /* its first cell was in quotes */
    bool ruled;    /* a line of a frame stood above it */
    bool merged;   /* quotes made it of several lines, each of which could have been a row */

    bool keeps_empty; /* set it to be given rows such as ",," too */
    bool by_line;     /* each line is a row, however its quotes stand */

    struct input input;
    struct csv_parser parser;
    char separator;
    struct buffer text;
    size_t capacity;
    bool complete, failed;
};

/* Close it even on failure. */
int sheet_open(struct sheet *sheet, const char *path);
/* For a pipe that stays open, and cannot be started again. `forgiving` makes a row of any line. */
int sheet_open_live(struct sheet *sheet, const char *path, bool forgiving);
/* Makes the row of a line that the caller has read, and goes on with this separator. */
int sheet_split(struct sheet *sheet, char separator, const char *line);
/* Starts again after the first `skipped` lines. A separator of ' ' is any run of blanks. */
int sheet_start(struct sheet *sheet, char separator, uint64_t skipped);
/* 1 with the next row that has something in it, or 0 at the end. */
int sheet_next(struct sheet *sheet);
void sheet_close(struct sheet *sheet);

/* Whether the last row has `width` cells, not counting empty ones past that. */
static inline bool sheet_fits(const struct sheet *sheet, size_t width)
{
    return sheet->filled <= width && width <= sheet->count;
}

#endif
