/*
 * What stands between a table's cells, found by trying each separator on its first rows.
 *
 * Everything is borrowed. Errors do not name the file.
 */
#ifndef PREP_TABLE_SEPARATOR_H
#define PREP_TABLE_SEPARATOR_H

#include "prep/table/dialect.h"

/* Sets the separator and the width, from what follows the lines that the dialect skips. */
int separator_choose(struct dialect *dialect, struct sheet *sheet, int choice);

#endif
