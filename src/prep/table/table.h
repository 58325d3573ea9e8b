/*
 * nn-prep table: a table of text to rows of numbers, with text columns one-hot; or to typed rows.
 *
 * The files are read twice: once to learn their columns and find any fault, and once to write them.
 * So memory grows with the columns and their categories, and not with the rows. --line-buffered,
 * and
 * --like a typed file, need only the second. The options are borrowed.
 */
#ifndef PREP_TABLE_TABLE_H
#define PREP_TABLE_TABLE_H

#include "base/calendar.h"
#include "prep/job.h"
#include "prep/table/dialect.h"

/* The last is no choice, but the default with --like a typed file: even answers may be missing. */
enum missing { MISSING_REFUSE, MISSING_DROP, MISSING_MEAN, MISSING_KEEP, MISSING_ANY };
#define MISSING_CHOICES "refuse|drop|mean|keep"
enum { DATES_AUTO, DATES_DMY, DATES_MDY };
#define DATES_CHOICES "auto|dmy|mdy"

struct table_options {
    char *const *paths;
    size_t path_count; /* at least 1 */
    struct dialect_options dialect;
    int missing, dates;
    bool typed, line_buffered;
    bool no_labels; /* leaves out the --like file's labels or targets */
    /* Each is NULL, or names columns as the user typed them. */
    const char *label, *id, *item;
    const char *targets, *columns, *ignored, *text; /* lists, joined by commas */
};

int prep_table(struct job *job, const struct table_options *options);

static inline enum time_form dates_form(int dates)
{
    return dates == DATES_DMY ? TIME_DAY_FIRST : dates == DATES_MDY ? TIME_MONTH_FIRST : TIME_DATE;
}

#endif
