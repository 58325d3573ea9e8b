/*
 * Data sets, written out in other programs' formats. Each function reads `reader` to its end, and
 * borrows both it and the output.
 */
#ifndef DUMP_DUMP_H
#define DUMP_DUMP_H

#include "base/output.h"
#include "tensor/reader.h"

/* A line of numbers a row. With `answers`, the row's class or targets come first. */
int dump_tsv(struct reader *reader, struct output *output, bool answers);

#endif
