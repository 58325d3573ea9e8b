/*
 * How a table was saved: its separator, its decimal mark, and whether a title and a header stand
 * above its rows. These are worked out from its first rows. Where the rows can be read in two
 * ways, that is a failure, which names the option that settles it.
 *
 * A dialect holds no pointers. Errors do not name the file.
 */
#ifndef PREP_TABLE_DIALECT_H
#define PREP_TABLE_DIALECT_H

#include "base/cell.h"
#include "base/names.h"
#include "base/sheet.h"

/* The separators are in the order in which they win a tie: commas are also found inside cells. */
#define SEPARATOR_CHOICES "auto|tab|semicolon|pipe|comma|space"
#define HEADER_CHOICES "auto|yes|no"
#define DECIMAL_CHOICES "auto|point|comma"
enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA };

/* What the user has said. The first three are places among the choices above. */
struct dialect_options {
    int separator, decimal, header;
    size_t skip; /* lines */
    bool skip_given;
};

struct dialect {
    char separator;
    struct notation notation;
    uint64_t skipped; /* the lines before the header, or before the first row */
    size_t width;
    bool header;
};

/* A first row that holds one of the `expected` names is a header. The sheet is left anywhere. */
int dialect_detect(struct dialect *dialect, struct sheet *sheet,
                   const struct dialect_options *options, const struct names *expected);

#endif
