/*
 * What was heard in an item, as a line of text, as lines with times, or as Praat's TextGrid.
 *
 * A writing starts as all zeros, borrows its settings, and owns the rest.
 */
#ifndef DECODE_WRITING_H
#define DECODE_WRITING_H

#include "decode/decode.h"
#include "decode/symbols.h"

struct writing {
    const struct decoding *settings;
    double row_seconds;
    const char *tier;
    struct names files; /* that have been written */
};

int writing_start(struct writing *writing, const struct decoding *settings,
                  const struct model *model);
/* `last` is the last of the item's `rows`. With --score it writes only a TextGrid, if that. */
int writing_add(struct writing *writing, struct output *output, const struct prediction *last,
                const struct symbols *heard, const struct names *names, uint64_t rows);
void writing_free(struct writing *writing);

#endif
