/*
 * What one cell of a table says: a number, text, or that its value is missing.
 *
 * Nothing here allocates, and nothing records an error.
 */
#ifndef BASE_CELL_H
#define BASE_CELL_H

#include <stdbool.h>

/* How numbers are written. */
struct notation {
    char mark;    /* the decimal mark: '.' or ',' */
    bool grouped; /* the other of the two may stand between thousands */
};

enum cell_kind { CELL_MISSING, CELL_NUMBER, CELL_TEXT };

bool cell_is_missing(const char *cell);
/* Sets `*value` for a number. */
enum cell_kind cell_read(const char *cell, struct notation notation, double *value);
/* With either decimal mark. */
enum cell_kind cell_guess(const char *cell);
/* Whether it is a whole number with `mark` between thousands: "1,234" or "-12.345.678". */
bool cell_is_grouped(const char *cell, char mark);
/* A digit before any letter, as in "$5", "12 kg" or a date: more likely a quantity than a name. */
bool cell_is_numeral(const char *cell);

#endif
