/*
 * The rows of one or more files, as one table. Each file has its own dialect, and its columns are
 * matched with the others' by name.
 *
 * A table borrows its options, and owns all else. Errors do not name the file, which is `file`.
 */
#ifndef PREP_TABLE_ROWS_H
#define PREP_TABLE_ROWS_H

#include "prep/table/columns.h"

#define ABSENT SIZE_MAX

struct table_file {
    const char *path;
    struct sheet sheet;
    struct dialect dialect;
    size_t *places;       /* for each column of the layout: its place here, or ABSENT */
    bool unread;          /* the row in the sheet has yet to be given */
    uint64_t next_line;   /* where the next row should begin; 0 before the first */
    uint64_t blank_line;  /* the first that was met between two rows, or 0 */
    uint64_t merged_line; /* the first row that quotes may have made of several, or 0 */
};

struct table {
    const struct table_options *options;
    struct table_file *files, *file; /* all of them, and the one being read */
    size_t file_count;
    struct layout layout;

    /* Since the first row. */
    uint64_t rows, bytes, dropped;
    uint64_t unanswered; /* of those dropped, the rows that lack a label or a target */
};

/* Some cells or rows of one kind, and the first of them. It starts as all zeros. */
struct sighting {
    uint64_t count, line;
    struct table_file *file;
    struct short_text cell;
};

/* Finds the dialects, and the columns, which have no roles yet. Close it even on failure. */
int table_open(struct table *table, const struct table_options *options, const struct job *job);
void table_close(struct table *table);

/* Goes back to the first row. With --line-buffered, only before any has been read. */
int table_rewind(struct table *table);
/* 1 with the next row, or 0 at the end. */
int table_next(struct table *table);
/* Counts the row, and does as --missing says: 1 to keep it, 0 to leave it out. */
int table_admit_row(struct table *table);
/* Fails, after the last row, if none was kept. */
int table_check_any_kept(const struct table *table);

/* Of the current row; empty where that is short, or its file lacks the column. */
const char *table_cell(const struct table *table, const struct column *column);
/* The same, if it is a number. */
bool table_number(const struct table *table, const struct column *column, double *value);

/* Counts a cell of the current row. */
void table_sight(const struct table *table, struct sighting *sighting, const char *cell);
/* Puts "line 3, column 2 (mass)" in front of the last failure. */
int failure_in_cell(const struct table *table, const struct column *column);
/* The same for a cell that was seen earlier, whose file becomes the table's `file`. */
int failure_in_sighting(struct table *table, const struct column *column,
                        const struct sighting *sighting);

#endif
