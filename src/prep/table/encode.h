/*
 * The last reading of a table: each row's cells to values, and those to the job's stream.
 *
 * Everything is borrowed. Errors name the line, and not the file.
 */
#ifndef PREP_TABLE_ENCODE_H
#define PREP_TABLE_ENCODE_H

#include "prep/table/rows.h"

/* The layout is complete, and the job has begun. Warns of what was new or could not be read. */
int table_write_rows(struct table *table, struct job *job);

#endif
