/*
 * A table's layout as settings, and back: how --like gives a second table the first one's columns,
 * categories, means and forms of times. nn-prep(1) lists the keys. Everything is borrowed.
 */
#ifndef PREP_TABLE_LEGEND_H
#define PREP_TABLE_LEGEND_H

#include "prep/table/columns.h"

void legend_write(struct meta *settings, const struct layout *layout,
                  const struct table_options *options);
/*
 * Gives the layout the --like file's features, its --id where it has none, and perhaps its answers.
 */
int legend_read(struct layout *layout, const struct job *job, const struct table_options *options,
                bool with_answers);
bool legend_has_header(const struct job *job);
/* Adds the columns of a typed --like file that the layout lacks, which will hold only gaps. */
int legend_add_absent(struct layout *layout, const struct job *job);
/* Adds to `names` the columns that the --like file has. */
int legend_expect_names(struct names *names, const struct job *job);

#endif
