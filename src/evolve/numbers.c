#include "evolve/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cell.h"
#include "base/error.h"
#include "base/input.h"

static int read_line(struct numbers *numbers, char *line, size_t columns)
{
    /* Beside semicolons or tabs, a comma can only be a decimal one. */
    const char *separators = strpbrk(line, ";\t") ? " \t;\"" : " ,\"";
    size_t first = numbers->count;
    line[strcspn(line, "#")] = '\0';
    for (char *cell; (cell = strtok_r(NULL, separators, &line));) {
        struct notation notation = {strchr(cell, ',') ? ',' : '.', false};
        if (RESERVE(numbers->value, numbers->capacity, numbers->count + 1) < 0)
            return -1;
        if (cell_read(cell, notation, &numbers->value[numbers->count++]) != CELL_NUMBER)
            return failure("'%.40s' is not a number", cell);
    }
    size_t count = numbers->count - first;
    if (columns && count && count != columns)
        return failure("has %zu numbers, not %zu", count, columns);
    return 0;
}

int numbers_read(struct numbers *numbers, const char *path, size_t columns)
{
    if (strcmp(path, "-") != 0 && access(path, R_OK) < 0)
        return failure_errno("%s", path);
    struct input input;
    char *line;
    int result = input_open(&input, path, INPUT_ONCE);
    while (result == 0 && (result = input_line(&input, &line)) > 0)
        result =
            read_line(numbers, line, columns) < 0 ? failure_in("line %" PRIu64, input.line) : 0;
    if (result == 0 && numbers->count == 0)
        result = failure("has no numbers");
    input_close(&input);
    return result < 0 ? failure_in("%s", input_name(path)) : 0;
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

/* The length of the word at `text`, if some language prints it for a value that it lacks; or 0. */
static size_t absence_length(const char *text, bool beside_number)
{
    static const char *const words[] = {"NA",   "N/A", "None",      "null",
                                        "NULL", "nil", "undefined", "numeric(0)"};
    /* These are also common in prose, so they count only at the end of a number's line. */
    static const char *const plain_words[] = {"na", "n/a", "none", "null", "missing", "nothing"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (starts_with(text, words[i]) && !is_in_name(text[strlen(words[i])]))
            return strlen(words[i]);
    for (size_t i = 0; beside_number && i < COUNT_OF(plain_words); i++) {
        size_t length = strlen(plain_words[i]);
        if (strncasecmp(text, plain_words[i], length) == 0 && strchr("\r\n", text[length]))
            return length;
    }
    return 0;
}

/* Past what starts at `text`, and is not a number. */
static const char *skip(const char *text, bool starts_line)
{
    /* R puts an index before whatever it prints. */
    if (starts_line && starts_with(text, "[1] "))
        return text + strlen("[1] ");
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
    const char *start = NULL, *end = NULL, *ambiguous = NULL, *absence = NULL;
    bool beside_number = false;
    for (const char *at = text; at < text + size;) {
        double number;
        const char *next = read_number(at, &number);
        if (!next) {
            absence = absence_length(at, beside_number) ? at : absence;
            beside_number &= *at != '\n';
            at = skip(at, at == text || at[-1] == '\n');
            continue;
        }
        /* "0,25" may be one number or two, and "1,024.5" too; "0.5,0.25" is two. */
        bool joined = end && at == end + 1 && *end == ',' && isdigit((unsigned char)*at) &&
                      !memchr(start, '.', (size_t)(end - start));
        ambiguous = joined ? start : NULL;
        absence = NULL;
        beside_number = true;
        *value = number;
        start = at;
        at = end = next;
    }
    if (absence)
        return failure("printed %.*s", (int)absence_length(absence, true), absence);
    if (ambiguous)
        return failure("printed %.*s, in which the comma may be part of a number",
                       (int)smaller((size_t)(end - ambiguous), 40), ambiguous);
    return end ? 0 : failure("printed no number");
}
