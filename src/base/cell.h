/*
 * What one cell of a table says: a number, text, or that its value is missing.
 *
 * Nothing here allocates, and nothing records an error.
 */
#ifndef BASE_CELL_H
#define BASE_CELL_H

#include <stdbool.h>

#include "base/text.h"

/* A missing value, as PostgreSQL and MySQL dump it. */
#define DATABASE_NULL "\\N"

/* How numbers are written. Blanks and apostrophes may always stand between thousands. */
struct notation {
    char mark;    /* the decimal mark: '.' or ','; or 0 where neither can be trusted */
    bool grouped; /* the other of the two may stand between thousands */
};

enum cell_kind { CELL_MISSING, CELL_NUMBER, CELL_TEXT };
enum { EITHER_MARK = '?' };

bool cell_is_missing(const char *cell);
/* Sets `*value` for a number, which may be an amount of money. */
enum cell_kind cell_read(const char *cell, struct notation notation, double *value);
/* With either decimal mark. */
enum cell_kind cell_guess(const char *cell);
/*
 * The one decimal mark with which it is a number; EITHER_MARK where the mark decides its value, as
 * in "1,234"; and 0 where the mark makes no difference.
 */
char cell_mark(const char *cell);
/* The currency of an amount, as it is written; empty for any other cell. */
struct short_text cell_currency(const char *cell);
/* More likely a quantity than a name, as are "12%", "5 kg", "USD 5k" and dates. */
bool cell_is_numeral(const char *cell);

static inline char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

#endif
