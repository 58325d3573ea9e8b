/*
 * Data sets, written out in other programs' formats. Each function reads `reader` to its end, and
 * borrows both it and the output. Ask for `answers` only of data that has some.
 */
#ifndef DUMP_DUMP_H
#define DUMP_DUMP_H

#include "base/output.h"
#include "tensor/reader.h"

/* A line of numbers, or of typed cells, a row. With `answers`, the row's class or targets come
 * first. */
int dump_tsv(struct reader *reader, struct output *output, bool answers);
/* One array: the rows, or else their answers. The reader's mode must be SOURCE_WHOLE. */
int dump_npy(struct reader *reader, struct output *output, bool answers);
/* An archive: a binary matrix for each item, or else a line of text with its labels. */
int dump_kaldi(struct reader *reader, struct output *output, bool answers);
/*
 * A picture: a sheet of the first `count` images, or the first sequence as a spectrogram. `item`,
 * unless it is NULL, is the name or number of the one item to draw.
 */
int dump_png(struct reader *reader, struct output *output, const char *item, size_t count);

#endif
