/*
 * The first reading of a table: what each column holds, and whether every cell can be used.
 *
 * Everything is borrowed. Errors name the line and column, and not the file.
 */
#ifndef PREP_TABLE_SCAN_H
#define PREP_TABLE_SCAN_H

#include "prep/table/columns.h"

/* A table that is being read. */
struct table {
    struct sheet sheet;
    struct dialect dialect;
    struct layout layout;
    enum missing missing;
    uint64_t rows, dropped; /* as the scan counted them */
    uint64_t unanswered;    /* of those dropped, the rows that lack a label or a target */
    uint64_t blank_line;    /* the first that it met between two rows, or 0 */
    uint64_t merged_line;   /* the first row that quotes may have made of several, or 0 */
    bool narrowed;          /* values will be rounded to f32, which the user did not ask for */
};

/* Goes back to the first row. */
int table_rewind(struct table *table);
/* 1 with the next row in the sheet, which has a cell for every column; or 0 at the end. */
int table_next(struct table *table);
/* Whether --missing leaves the current row out. */
bool table_drops_row(const struct table *table);
/* The column's cell in the current row, if that is a number. */
bool table_number(const struct table *table, const struct column *column, double *value);
bool column_misses(const struct column *column, const char *cell);

/* Completes the layout, unless it is inherited: kinds, categories, places and means. */
int table_scan_columns(struct table *table);

#endif
