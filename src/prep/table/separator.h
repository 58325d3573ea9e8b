/*
 * What stands between a table's cells, found by trying each separator on its first rows.
 *
 * Everything is borrowed. Errors do not name the file.
 */
#ifndef PREP_TABLE_SEPARATOR_H
#define PREP_TABLE_SEPARATOR_H

#include "prep/table/dialect.h"

/* Sets the separator and the width, from what follows the lines that the dialect skips. */
int separator_choose(struct dialect *dialect, struct sheet *sheet,
                     const struct dialect_options *options, const struct names *expected);
/* The same by one line, which becomes the sheet's row. 1 where that has an expected name. */
int separator_choose_by_line(struct dialect *dialect, struct sheet *sheet, const char *line,
                             int choice, const struct names *expected);

#endif
