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
    uint64_t blank_line;    /* the first that it met between two rows, or 0 */
};

/* Goes back to the first row. */
int table_rewind(struct table *table);
/* 1 with the next row in the sheet, which has a cell for every column; or 0 at the end. */
int table_next(struct table *table);
/* Whether --missing leaves the current row out. */
bool table_drops_row(const struct table *table);
bool column_misses(const struct column *column, const char *cell);

/* Completes the layout, unless it is inherited: kinds, categories, places and means. */
int table_scan_columns(struct table *table);

#endif
