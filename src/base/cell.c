#include "base/cell.h"

#include <ctype.h>
#include <string.h>

#include "base/currency.h"
#include "base/memory.h"

enum { MOST_NUMBER_LENGTH = 400, MOST_UNIT_LETTERS = 3 };

#define NO_BREAK_SPACE "\u00a0"
#define THIN_SPACE "\u2009"
#define NARROW_NO_BREAK_SPACE "\u202f"
#define APOSTROPHE "\u2019"
#define MINUS_SIGN "\u2212"

static const char digits[] = "0123456789";

/* A number, and the currency within its cell, if it has one. */
struct amount {
    double value;
    const char *currency;
    size_t currency_length;
};

bool cell_is_missing(const char *cell)
{
    static const char *const in_any_case[] = {"", "NA", "N/A", "#N/A", "NaN", "null", "?"};
    /* From databases, from pandas, from C, and from Excel in other languages. */
    static const char *const exactly[] = {DATABASE_NULL, "<NA>", "-nan", "#NV",
                                          "#N/B",        "#N/D", "#Н/Д"};
    if (isdigit((unsigned char)*cell))
        return false;
    int first = tolower((unsigned char)*cell);
    for (size_t i = 0; i < COUNT_OF(in_any_case); i++)
        if (first == tolower(*in_any_case[i]) && strcasecmp(cell, in_any_case[i]) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(exactly); i++)
        if (*cell == *exactly[i] && strcmp(cell, exactly[i]) == 0)
            return true;
    return false;
}

/* Moves `*at` past `prefix`, if that stands there. */
static inline bool take(const char **at, const char *prefix)
{
    bool found = **at == *prefix && starts_with(*at, prefix);
    *at += found ? strlen(prefix) : 0;
    return found;
}

static bool take_blank(const char **at)
{
    return take(at, " ") || take(at, NO_BREAK_SPACE) || take(at, THIN_SPACE) ||
           take(at, NARROW_NO_BREAK_SPACE);
}

static char take_sign(const char **at)
{
    return take(at, "-") || take(at, MINUS_SIGN) ? '-' : take(at, "+") ? '+' : '\0';
}

static bool take_currency(const char **at, struct amount *amount)
{
    amount->currency_length = currency_length(*at);
    amount->currency = amount->currency_length ? *at : NULL;
    *at += amount->currency_length;
    return amount->currency;
}

/* The end of the digits in groups that `text` begins with: 1,234,567, or India's 12,34,567. */
static const char *end_of_groups(const char *text, struct notation notation)
{
    size_t lead = 0;
    while (lead <= 3 && isdigit((unsigned char)text[lead]))
        lead++;
    if (lead < 1 || lead > 3 || *text == '0' || text[lead] == notation.mark)
        return text;
    const char *first = text + lead, *at = first, *end = text;
    if (notation.grouped && *at == other_mark(notation.mark))
        at++;
    else if (!take_blank(&at) && !take(&at, "'") && !take(&at, APOSTROPHE))
        return text;
    size_t size = (size_t)(at - first);
    for (at = first; *first == ',' && lead < 3 && *at == ',' && strspn(at + 1, digits) == 2;)
        at += 3;
    while (strncmp(at, first, size) == 0 && strspn(at + size, digits) == 3)
        end = at += size + 3;
    return end;
}

/* Not left to strtod(), which would also take hexadecimal: in a table, that is a name. */
static bool is_in_number(const char *at, char mark)
{
    if (*at == 'e' || *at == 'E')
        return !isalpha((unsigned char)at[1]);
    return isdigit((unsigned char)*at) || *at == '-' || *at == '+' || (*at && *at == mark);
}

static bool take_digits(const char **text, char sign, struct notation notation, double *value)
{
    char plain[MOST_NUMBER_LENGTH + 1];
    size_t length = 0;
    if (sign)
        plain[length++] = sign;
    const char *at = *text, *groups_end = end_of_groups(at, notation);
    for (; length < MOST_NUMBER_LENGTH && (at < groups_end || is_in_number(at, notation.mark));
         at++)
        if (at >= groups_end || isdigit((unsigned char)*at))
            plain[length++] = *at == notation.mark ? '.' : *at;
    plain[length] = '\0';
    *text = at;
    return parse_real(plain, value);
}

/* -5, -$5, $ -5 or -5 $; or ($5), as accountants write it. */
static bool read_amount(const char *at, struct notation notation, struct amount *amount)
{
    if (!isdigit((unsigned char)*at) && !strpbrk(at, digits))
        return false;
    bool bracketed = take(&at, "(");
    char sign = bracketed ? '-' : take_sign(&at);
    if (take_currency(&at, amount)) {
        while (take_blank(&at))
            continue;
        sign = sign ? sign : take_sign(&at);
    }
    if (!take_digits(&at, sign, notation, &amount->value))
        return false;
    if (*at && !amount->currency) {
        take_blank(&at);
        if (!take_currency(&at, amount))
            return false;
    }
    return (!bracketed || (amount->currency && take(&at, ")"))) && *at == '\0';
}

static bool guess_amount(const char *cell, struct amount *amount)
{
    return read_amount(cell, (struct notation){'.', true}, amount) ||
           read_amount(cell, (struct notation){',', true}, amount);
}

enum cell_kind cell_read(const char *cell, struct notation notation, double *value)
{
    struct amount amount;
    if (!read_amount(cell, notation, &amount))
        return cell_is_missing(cell) ? CELL_MISSING : CELL_TEXT;
    *value = amount.value;
    return CELL_NUMBER;
}

enum cell_kind cell_guess(const char *cell)
{
    if (guess_amount(cell, &(struct amount){0}))
        return CELL_NUMBER;
    return cell_is_missing(cell) ? CELL_MISSING : CELL_TEXT;
}

char cell_mark(const char *cell)
{
    struct amount by_point, by_comma;
    bool point = read_amount(cell, (struct notation){'.', true}, &by_point);
    bool comma = read_amount(cell, (struct notation){',', true}, &by_comma);
    if (point != comma)
        return point ? '.' : ',';
    return point && by_point.value != by_comma.value ? EITHER_MARK : '\0';
}

struct short_text cell_currency(const char *cell)
{
    struct short_text name = {""};
    struct amount amount;
    bool bare = isdigit((unsigned char)cell[*cell == '-']) &&
                isdigit((unsigned char)cell[strlen(cell) - 1]);
    if (!bare && guess_amount(cell, &amount) && amount.currency)
        memcpy(name.text, amount.currency, amount.currency_length);
    return name;
}

/* "R 12,90" or "Bs.12,90": cents after a few letters. Not "v1.10", or a code such as "E11.65". */
static bool is_price(const char *cell)
{
    const char *at = cell + (*cell == '-');
    for (size_t i = 0; i < MOST_UNIT_LETTERS && isalpha((unsigned char)*at); i++)
        at++;
    take(&at, ".");
    bool parted = take_blank(&at);
    size_t length = strlen(at);
    return length > 3 && (at[length - 3] == ',' || (parted && at[length - 3] == '.')) &&
           cell_guess(at) == CELL_NUMBER;
}

bool cell_is_numeral(const char *cell)
{
    const char *at = cell + (*cell == '-');
    for (at += currency_length(at); *at && !isalpha((unsigned char)*at); at++)
        if (isdigit((unsigned char)*at))
            return true;
    return is_price(cell);
}
