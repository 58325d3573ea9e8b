/*
 * Strings in JSON, and the UTF-8 that it and other formats insist on. Names come from users' files
 * as bytes, so they may be anything. Nothing here is kept or allocated.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <stdio.h>

/* Fails, naming the text, unless it is UTF-8. */
int utf8_check(const char *text);
/* In quotes. Fails, and writes nothing, as utf8_check() does. */
int json_put_string(FILE *stream, const char *text);
/* As an array. */
int json_put_strings(FILE *stream, char *const *texts, size_t count);

#endif
