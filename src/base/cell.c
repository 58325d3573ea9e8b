#include "base/cell.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { MOST_NUMBER_LENGTH = 400 };

static const char digits[] = "0123456789";

bool cell_is_missing(const char *cell)
{
    static const char *const words[] = {"", "NA", "N/A", "#N/A", "NaN", "null", "?"};
    for (size_t i = 0; !isdigit((unsigned char)*cell) && i < COUNT_OF(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

/* The length of the sign and the groups of digits that `cell` begins with; 0 where it has none. */
static size_t grouped_length(const char *cell, char mark)
{
    const char *start = cell + (*cell == '-' || *cell == '+');
    size_t lead = strspn(start, digits);
    const char *end = start + lead;
    while (*end == mark && strspn(end + 1, digits) == 3)
        end += 4;
    return lead >= 1 && lead <= 3 && *start != '0' && end > start + lead ? (size_t)(end - cell) : 0;
}

bool cell_is_grouped(const char *cell, char mark)
{
    return *cell && cell[grouped_length(cell, mark)] == '\0';
}

static bool read_number(const char *cell, struct notation notation, double *value)
{
    char plain[MOST_NUMBER_LENGTH + 1], other = notation.mark == '.' ? ',' : '.';
    size_t groups = notation.grouped ? grouped_length(cell, other) : 0, length = 0;
    for (size_t i = 0; cell[i]; i++) {
        char c = cell[i];
        if (c == other && i < groups)
            continue;
        /* strtod() would also take hexadecimal, which in a table is a name. */
        if (length == MOST_NUMBER_LENGTH ||
            !(isdigit((unsigned char)c) || c == notation.mark || strchr("+-eE", c)))
            return false;
        plain[length++] = c == notation.mark ? '.' : c;
    }
    plain[length] = '\0';
    return parse_real(plain, value);
}

enum cell_kind cell_read(const char *cell, struct notation notation, double *value)
{
    if (read_number(cell, notation, value))
        return CELL_NUMBER;
    return cell_is_missing(cell) ? CELL_MISSING : CELL_TEXT;
}

enum cell_kind cell_guess(const char *cell)
{
    double value;
    if (read_number(cell, (struct notation){',', true}, &value))
        return CELL_NUMBER;
    return cell_read(cell, (struct notation){'.', true}, &value);
}

bool cell_is_numeral(const char *cell)
{
    for (; *cell && !isalpha((unsigned char)*cell); cell++)
        if (isdigit((unsigned char)*cell))
            return true;
    return false;
}
