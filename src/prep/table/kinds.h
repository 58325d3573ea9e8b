/*
 * What a column's tally makes it: numbers, categories, times, or of no use.
 *
 * Everything is borrowed. Errors name the line and column, and not the file.
 */
#ifndef PREP_TABLE_KINDS_H
#define PREP_TABLE_KINDS_H

#include "prep/table/tally.h"

/* Sets a feature's kind and what goes with it; or in typed data may make it ROLE_IGNORED. */
int settle_feature(struct table *table, struct column *column, const struct tally *tally);
/* Of classes or categories that look like slips. */
void warn_of_typos(const struct column *column, const struct tally *tally);

#endif
