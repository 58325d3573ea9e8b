/*
 * A table's layout as settings, and back: how --like gives a second table the first one's columns,
 * categories and means. nn-prep(1) lists the keys. Everything is borrowed.
 */
#ifndef PREP_TABLE_LEGEND_H
#define PREP_TABLE_LEGEND_H

#include "prep/table/columns.h"

void legend_write(struct meta *settings, const struct layout *layout,
                  const struct table_options *options);
/* Gives the layout the --like file's features, its --id where it has none, and perhaps its answers.
 */
int legend_read(struct layout *layout, const struct job *job, bool with_answers);
/* Adds to `names` the columns that the --like file has. */
int legend_expect_names(struct names *names, const struct job *job);

#endif
