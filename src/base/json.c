#include "base/json.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

int utf8_check(const char *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    if ((intptr_t)converter == -1)
        return failure_errno("cannot check UTF-8");
    char *from = (char *)text;
    size_t left = strlen(text), converted;
    do {
        char unused[1024], *to = unused;
        converted = iconv(converter, &from, &left, &to, &(size_t){sizeof unused});
    } while (converted == (size_t)-1 && errno == E2BIG);
    iconv_close(converter);
    return left ? failure("the name '%.200s' is not UTF-8", text) : 0;
}

int json_put_string(FILE *stream, const char *text)
{
    if (utf8_check(text) < 0)
        return -1;
    putc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '"' || *at == '\\')
            putc('\\', stream);
        fprintf(stream, *at < ' ' ? "\\u%04x" : "%c", *at);
    }
    putc('"', stream);
    return 0;
}

int json_put_strings(FILE *stream, char *const *texts, size_t count)
{
    putc('[', stream);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", stream);
        if (json_put_string(stream, texts[i]) < 0)
            return -1;
    }
    putc(']', stream);
    return 0;
}
