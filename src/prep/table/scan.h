/*
 * The first reading of a table: what each column holds, and whether every cell can be used.
 *
 * Everything is borrowed. Errors name the line and column, and not the file.
 */
#ifndef PREP_TABLE_SCAN_H
#define PREP_TABLE_SCAN_H

#include "prep/table/rows.h"

/*
 * Completes the layout, unless it is inherited: kinds, categories, places and means. `narrowed`
 * says that values will be rounded to f32, which the user did not ask for.
 */
int table_scan_columns(struct table *table, bool narrowed);
/* In its place, for --like a typed file whose dates showed no order of day and month: finds one. */
int table_scan_dates(struct table *table);

#endif
