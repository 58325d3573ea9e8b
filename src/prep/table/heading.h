/*
 * What stands above a table's rows: remarks that begin with "#", a title, and a header. NumPy
 * writes its header as a remark, and R leaves the column of row names out of its own.
 *
 * Everything is borrowed. Errors do not name the file.
 */
#ifndef PREP_TABLE_HEADING_H
#define PREP_TABLE_HEADING_H

#include "prep/table/dialect.h"
#include "prep/table/sample.h"

/* Has the dialect skip the lines at the top that begin with "#". */
int heading_skip_remarks(struct dialect *dialect, struct sheet *sheet);
/* Once the separator is known: takes the sample, and sets `skipped`, `header` and `row_names`. */
int heading_find(struct dialect *dialect, struct sheet *sheet, struct sample *sample,
                 const struct dialect_options *options, const struct names *expected);
/* The header is `count` names, for the last columns of the table. 1 on success. */
int keep_header(struct dialect *dialect, char *const *names, size_t count);

#endif
