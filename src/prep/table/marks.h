/*
 * The decimal mark of each column of a table, and whether the other mark parts thousands.
 *
 * Everything is borrowed. Errors do not name the file.
 */
#ifndef PREP_TABLE_MARKS_H
#define PREP_TABLE_MARKS_H

#include "prep/table/dialect.h"
#include "prep/table/sample.h"

/* Fills in the dialect's notations, for which it has room, or leaves them without a mark. */
int marks_choose(struct dialect *dialect, const struct sample *sample,
                 const struct dialect_options *options);

#endif
