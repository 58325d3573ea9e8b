/*
 * Checks a file from end to end, and describes it in lines of key<tab>value.
 */
#ifndef EVAL_DESCRIBE_H
#define EVAL_DESCRIBE_H

#include <stdbool.h>
#include <stdio.h>

/*
 * Prints nothing about a file that fails. `titled` puts a "file" line first, and `classes` adds
 * a line for each class.
 */
int describe_file(FILE *stream, const char *path, bool titled, bool classes);

#endif
