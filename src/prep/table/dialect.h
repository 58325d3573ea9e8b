/*
 * How a table was saved: its separator, its decimal marks, its escapes, and what stands
 * above its rows. These are worked out from its first rows. Where the rows can be read in two
 * ways, that is a failure, which names the option that settles it.
 *
 * A dialect owns its arrays and names. Errors do not name the file.
 */
#ifndef PREP_TABLE_DIALECT_H
#define PREP_TABLE_DIALECT_H

#include "base/cell.h"
#include "base/names.h"
#include "base/sheet.h"

/* The separators are in the order in which they win a tie: commas are also found inside cells. */
#define SEPARATOR_CHOICES "auto|tab|semicolon|pipe|comma|space"
#define DECIMAL_CHOICES "auto|point|comma"
#define YES_NO_CHOICES "auto|yes|no"
enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA };
enum choice { CHOICE_AUTO, CHOICE_YES, CHOICE_NO };

/* What the user has said. */
struct dialect_options {
    int separator, decimal, header; /* places among the choices above */
    size_t skip;                    /* lines */
    bool skip_given;
    bool decimal_inherited; /* from a --like file */
    int escapes;            /* a choice */
    bool forgiving;         /* every row must come out, so rows may be short and marks unknown */
};

/* What a first column that the header does not name holds: 1, 2, 3, ..., or other names of rows. */
enum row_names { ROWS_UNNAMED, ROWS_COUNTED, ROWS_NAMED };

struct dialect {
    char separator;
    uint64_t skipped; /* the lines before the first row */
    size_t width;
    char **header;              /* a name for each column, which may be empty; or NULL */
    struct notation *notations; /* one for each column */
    enum row_names row_names;
    bool remarks; /* rows begin with numbers, so a line that begins with "# " is none */
    bool escaped; /* as by put_field() */
};

/*
 * A first row that holds one of the `expected` names is a header. The sheet is left anywhere. Free
 * the dialect even on failure.
 */
int dialect_detect(struct dialect *dialect, struct sheet *sheet,
                   const struct dialect_options *options, const struct names *expected);
/*
 * The same from the first line of a live sheet, which is then the sheet's row. `options` must say
 * whether that is a header. No decimal mark is known unless it is given.
 */
int dialect_from_line(struct dialect *dialect, struct sheet *sheet,
                      const struct dialect_options *options, const struct names *expected);
void dialect_free(struct dialect *dialect);

/* The first name of a header, less the "# " that NumPy puts before it. "# of rooms" stays whole. */
const char *without_remark_sign(const char *name);
/* Whether a cell is one of the `expected` names, in any letter case. */
bool is_expected(const char *name, const struct names *expected);

/* Semicolons are the separator of those who write decimal commas. */
static inline char usual_mark(char separator)
{
    return separator == ';' ? ',' : '.';
}

#endif
