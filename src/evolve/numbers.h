/*
 * Where the numbers are in text: those of a file, whose lines and cells are read as a table's are,
 * and the last one that a program printed.
 */
#ifndef EVOLVE_NUMBERS_H
#define EVOLVE_NUMBERS_H

#include <stddef.h>

/* Starts as all zeros. The caller frees `value`, after a failure too. */
struct numbers {
    double *value;
    size_t count, capacity;
};

/*
 * Reads a file, or standard input for "-". Blanks, commas or semicolons lie between the numbers.
 * Each line that is not empty or a # comment must have `columns` of them, unless that is 0.
 */
int numbers_read(struct numbers *numbers, const char *path, size_t columns);

/*
 * The last number in `size` bytes of text that have a zero after them. It may be NaN or infinite.
 * Digits within a name, or in a terminal's colour code, are not a number. Fails where there is
 * none, where it could be read in two ways, or where a word such as NA or None comes after it.
 */
int numbers_find_last(const char *text, size_t size, double *value);

#endif
