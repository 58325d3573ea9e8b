/*
 * Numbers and names as text.
 *
 * No tool calls setlocale(), so the decimal point is always ".". Nothing here allocates, and
 * nothing records an error: the caller knows what the text was meant to be.
 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Returned by value, so that `double_text(x).text` can stand in an argument list. */
struct short_text {
    char text[64];
};

/* Both want the whole of `text` to be the number. Infinity and NaN are not numbers. */
bool parse_whole(const char *text, uint64_t *value);
bool parse_real(const char *text, double *value);

/* Enough digits to read the same value back, and few more. */
struct short_text double_text(double value);
struct short_text float_text(float value);

/*
 * Writes a name as one tab-separated field. Backslash, tab, CR and LF become \\, \t, \r and \n. A
 * quote that opens the name becomes \", or readers of CSV would look for its mate.
 */
void put_field(FILE *stream, const char *text);
/* Whether `text` begins with one of those five. */
bool is_escape(const char *text);
/* Undoes them, in place. Any other backslash stays. */
void unescape_field(char *field);

bool starts_with(const char *text, const char *prefix);
/* Cuts `text` into its lines, in place, and counts those that it has listed: `most` at most. */
size_t split_lines(char *text, char **lines, size_t most);

#endif
