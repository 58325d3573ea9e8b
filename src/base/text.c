#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool parse_whole(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0;
}

bool parse_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*value);
}

struct short_text double_text(double value)
{
    struct short_text result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtod(result.text, NULL) == value)
            break;
    }
    return result;
}

struct short_text float_text(float value)
{
    struct short_text result;
    for (int digits = 7; digits <= 9; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtof(result.text, NULL) == value)
            break;
    }
    return result;
}

/* Each character that has an escape, and the letter that follows its backslash. */
static const char escaped[] = "\\\t\r\n\"", letters[] = "\\trn\"";

void put_field(FILE *stream, const char *text)
{
    const char *opening = text + strspn(text, " ");
    for (const char *at = text; *at; at++) {
        const char *special = *at != '"' || at == opening ? strchr(escaped, *at) : NULL;
        if (special)
            putc('\\', stream);
        putc(special ? letters[special - escaped] : *at, stream);
    }
}

bool is_escape(const char *text)
{
    return text[0] == '\\' && text[1] && strchr(letters, text[1]);
}

void unescape_field(char *field)
{
    char *to = field;
    for (const char *at = field; *at; at++)
        *to++ = is_escape(at) ? escaped[strchr(letters, *++at) - letters] : *at;
    *to = '\0';
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_t split_lines(char *text, char **lines, size_t most)
{
    size_t count = 0;
    while (text && *text && count < most)
        lines[count++] = strsep(&text, "\n");
    return count;
}
