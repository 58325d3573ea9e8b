/*
 * Bytes that are written once and then read back in order: in memory while they are few, and in
 * TMPDIR after that. It lets an item of any length be known to be sound before any of it is sent.
 *
 * A spill starts as all zeros, and owns what it holds. A failure to write sticks, and is returned
 * by spill_rewind(): a full disk is not the fault of the file being read.
 */
#ifndef PREP_SPILL_H
#define PREP_SPILL_H

#include <stdio.h>

#include "base/memory.h"

struct spill {
    struct buffer memory;
    FILE *file;
    size_t next;
    int cause; /* an errno */
};

void spill_write(struct spill *spill, const void *bytes, size_t size);
/* Ends the writing, and goes back to the first byte. */
int spill_rewind(struct spill *spill);
/* The next `size` bytes, which last until the next call. NULL on failure. */
const void *spill_read(struct spill *spill, size_t size);
/* Empties it for another use. */
void spill_clear(struct spill *spill);
void spill_free(struct spill *spill);

#endif
