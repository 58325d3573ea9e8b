/*
 * Dates and times of day, as people and programs write them, to seconds and back. A date counts
 * from 1970 in UTC, which is also the zone of one that names none; a bare time, from midnight.
 *
 * Nothing here allocates, and nothing records an error.
 */
#ifndef BASE_CALENDAR_H
#define BASE_CALENDAR_H

#include "base/text.h"

enum time_form {
    TIME_NONE,        /* not a time at all */
    TIME_DATE,        /* 2024-03-01 10:30 or 1 Mar 2024, which need no order to be known */
    TIME_DAY_FIRST,   /* 25/3/2024 */
    TIME_MONTH_FIRST, /* 3/25/2024 */
    TIME_EITHER,      /* 1/3/2024 */
    TIME_CLOCK,       /* 10:30 */
    TIME_FORM_COUNT,
};

/* "dmy", "mdy" or "clock"; and "date" for the rest. */
const char *time_form_name(enum time_form form);
enum time_form time_form_of(const char *text);
/* As a cell of a column of this form. A program's word for no date, such as NaT, gives NaN. */
bool time_read(const char *text, enum time_form form, double *seconds);
/* In ISO 8601, to the microsecond. A date at midnight is written without its time. */
struct short_text time_text(double seconds, enum time_form form);

#endif
