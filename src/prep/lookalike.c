#include "prep/lookalike.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/cell.h"
#include "base/error.h"
#include "base/memory.h"

enum { MOST_WARNINGS = 5 };

/* Past this, different whole numbers may be one double. */
#define MOST_EXACT 1e15

/* Text that is not UTF-8 comes back as it is. The caller frees the result. */
static char *normalised(const char *name, utf8proc_option_t options)
{
    utf8proc_uint8_t *result;
    options |= UTF8PROC_NULLTERM | UTF8PROC_COMPOSE;
    if (utf8proc_map((const utf8proc_uint8_t *)name, 0, &result, options) < 0)
        return duplicate(name);
    return (char *)result;
}

/* In place: lower case, with one blank between words and no stop after the last. */
static void tidy(char *text)
{
    size_t length = 0;
    for (const char *at = text; *at; at++) {
        char last = length ? text[length - 1] : ' ';
        bool joins = (*at == '_' || *at == '-') && isalpha((unsigned char)last) &&
                     isalpha((unsigned char)at[1]);
        if (!joins && !isspace((unsigned char)*at))
            text[length++] = (char)tolower((unsigned char)*at);
        else if (last != ' ')
            text[length++] = ' ';
    }
    while (length > 1 && strchr(" .,;", text[length - 1]) && !strchr(".,;", text[length - 2]))
        length--;
    text[length] = '\0';
}

static bool is_number(const char *name, double *value)
{
    struct notation notation = {strchr(name, ',') ? ',' : '.', false};
    return cell_read(name, notation, value) == CELL_NUMBER && fabs(*value) < MOST_EXACT &&
           !*cell_currency(name).text;
}

/* What is left of a name without all that a slip could change. The caller frees it. */
static char *essence_of(const char *name)
{
    double value;
    if (is_number(name, &value))
        return duplicate(double_text(value).text);
    char *essence =
        normalised(name, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE | UTF8PROC_LUMP);
    if (essence)
        tidy(essence);
    return essence;
}

static bool are_equal_as(const char *a, const char *b, utf8proc_option_t options)
{
    char *first = normalised(a, options), *second = normalised(b, options);
    bool equal = first && second && strcmp(first, second) == 0;
    free(first);
    free(second);
    return equal;
}

static const char *likeness(const char *a, const char *b)
{
    double value;
    if (is_number(a, &value) && is_number(b, &value))
        return "are the same number";
    if (are_equal_as(a, b, 0))
        return "differ only in how Unicode composes their letters";
    if (strcasecmp(a, b) == 0 || are_equal_as(a, b, UTF8PROC_CASEFOLD))
        return "differ only in letter case";
    return "look alike";
}

static void warn_of_pair(const char *a, const char *b, const char *column)
{
    if (column)
        warning("column '%s': '%s' and '%s' %s, and are kept apart", column, a, b, likeness(a, b));
    else
        warning("the classes '%s' and '%s' %s, and are kept apart", a, b, likeness(a, b));
}

int warn_of_lookalikes(const struct names *names, const char *column)
{
    struct names essences = {0};
    const char **first_with = allocate(names->count, sizeof *first_with);
    int32_t place = first_with ? 0 : -1;
    size_t pairs = 0;
    for (size_t i = 0; place >= 0 && i < names->count; i++) {
        char *essence = essence_of(names->name[i]);
        place = essence ? names_add(&essences, essence) : -1;
        free(essence);
        if (place >= 0 && !first_with[place])
            first_with[place] = names->name[i];
        else if (place >= 0 && ++pairs <= MOST_WARNINGS)
            warn_of_pair(first_with[place], names->name[i], column);
    }
    if (pairs > MOST_WARNINGS)
        warning("%zu such pairs in all", pairs);
    names_free(&essences);
    free(first_with);
    return place < 0 ? -1 : 0;
}
