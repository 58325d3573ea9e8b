/*
 * nn-prep table: a table of text to rows of numbers, with text columns one-hot.
 *
 * The file is read twice: once to learn its columns and find any fault, and once to write it. So
 * memory grows with the columns and their categories, and not with the rows. The options are
 * borrowed.
 */
#ifndef PREP_TABLE_TABLE_H
#define PREP_TABLE_TABLE_H

#include "prep/job.h"
#include "prep/table/dialect.h"

enum missing { MISSING_REFUSE, MISSING_DROP, MISSING_MEAN, MISSING_KEEP };
#define MISSING_CHOICES "refuse|drop|mean|keep"

struct table_options {
    const char *path;
    struct dialect_options dialect;
    int missing;
    bool typed;
    bool no_labels; /* leaves out the --like file's labels or targets */
    /* Each is NULL, or names columns as the user typed them. */
    const char *label, *id;
    const char *targets, *columns, *ignored, *text; /* lists, joined by commas */
};

int prep_table(struct job *job, const struct table_options *options);

#endif
