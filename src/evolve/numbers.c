#include "evolve/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int read_line(struct numbers *numbers, char *line, size_t columns)
{
    /* Beside semicolons or tabs, a comma can only be a decimal one. */
    bool decimal_commas = strpbrk(line, ";\t") != NULL;
    const char *separators = decimal_commas ? " \t\r\n;\"" : " \r\n,\"";
    size_t first = numbers->count;
    line[strcspn(line, "#")] = '\0';
    for (char *word, *rest = line; (word = strtok_r(rest, separators, &rest));) {
        char *comma = strchr(word, ',');
        if (comma)
            *comma = '.';
        if (RESERVE(numbers->value, numbers->capacity, numbers->count + 1) < 0)
            return -1;
        if (!parse_real(word, &numbers->value[numbers->count++]))
            return failure("'%.40s' is not a number", word);
    }
    size_t count = numbers->count - first;
    if (columns && count && count != columns)
        return failure("has %zu numbers, not %zu", count, columns);
    return 0;
}

int numbers_read(struct numbers *numbers, const char *path, size_t columns)
{
    bool piped = strcmp(path, "-") == 0;
    const char *name = piped ? "standard input" : path;
    FILE *stream = piped ? stdin : fopen(path, "re");
    if (!stream)
        return failure_errno("%s", name);
    char *line = NULL;
    size_t capacity = 0;
    ssize_t size;
    int result = 0;
    for (size_t number = 1; result == 0 && (size = getline(&line, &capacity, stream)) > 0;
         number++) {
        size_t mark = starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        if (strlen(line) < (size_t)size)
            result = failure("%s: is not plain text; it may be UTF-16", name);
        else if (read_line(numbers, line + mark, columns) < 0)
            result = failure_in("%s: line %zu", name, number);
    }
    if (result == 0 && ferror(stream))
        result = failure_errno("%s", name);
    if (result == 0 && numbers->count == 0)
        result = failure("%s: has no numbers", name);
    free(line);
    if (!piped)
        fclose(stream);
    return result;
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Past the number at `text`, or NULL. A unit may follow digits; "info" is not infinity. */
static const char *read_number(const char *text, double *value)
{
    char *end;
    if (isspace((unsigned char)*text))
        return NULL;
    *value = strtod(text, &end);
    bool spelt = isalpha((unsigned char)text[*text == '-' || *text == '+']);
    return end == text || (spelt && is_in_name(*end)) ? NULL : end;
}

/* Past what starts at `text`, and is not a number. */
static const char *skip(const char *text)
{
    if (starts_with(text, "\033[")) {
        text += 2 + strspn(text + 2, "0123456789;?");
        return text + (*text != '\0');
    }
    if (!is_in_name(*text))
        return text + 1;
    /* A name goes on through hyphens and dots, as in "top-5" and "model.2". */
    while (is_in_name(*text) || ((*text == '-' || *text == '.') && is_in_name(text[1])))
        text++;
    return text;
}

int numbers_find_last(const char *text, size_t size, double *value)
{
    const char *start = NULL, *end = NULL, *ambiguous = NULL;
    for (const char *at = text; at < text + size;) {
        double number;
        const char *next = read_number(at, &number);
        if (!next) {
            at = skip(at);
            continue;
        }
        /* "0,25" may be one number or two, and "1,024.5" too; "0.5,0.25" is two. */
        bool joined = end && at == end + 1 && *end == ',' && isdigit((unsigned char)*at) &&
                      !memchr(start, '.', (size_t)(end - start));
        ambiguous = joined ? start : NULL;
        *value = number;
        start = at;
        at = end = next;
    }
    if (ambiguous)
        return failure("printed %.*s, in which the comma may be part of a number",
                       (int)smaller((size_t)(end - ambiguous), 40), ambiguous);
    return end ? 0 : failure("printed no number");
}
