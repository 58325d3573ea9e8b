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

void put_field(FILE *stream, const char *text)
{
    for (;; text++) {
        size_t plain = strcspn(text, "\t\r\n");
        fwrite(text, 1, plain, stream);
        text += plain;
        if (*text == '\0')
            return;
        fputs(*text == '\t' ? "\\t" : *text == '\r' ? "\\r" : "\\n", stream);
    }
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
