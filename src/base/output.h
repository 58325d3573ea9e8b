/*
 * Where a result goes: standard output, or a file that is replaced whole or not at all.
 *
 * A regular file is written as a draft beside its target, synced, and renamed. The output owns
 * its stream, and borrows the path. Write with stdio; output_finish() notices any write that
 * failed.
 */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/hidden.h"

enum output_kind { OUTPUT_TEXT, OUTPUT_BINARY };

struct output {
    FILE *stream;
    const char *name; /* for messages */
    char *target;     /* the file to replace, if any */
    struct hidden draft;
};

bool output_is_standard(const char *path);
/* Whether it would be replaced whole, and not written in place. */
bool output_is_replaced(const char *path);

/*
 * A path of "-" is standard output. So is NULL, which stands for no -o, and claims it for the
 * result. Binary output to a terminal is refused.
 */
int output_open(struct output *output, const char *path, enum output_kind kind);
/* Fails if output_open() would, so that hours of work do not end at a mistyped path. */
int output_probe(const char *path, enum output_kind kind);
/* Fails if a write has, so that a long producer stops at a full disk. */
int output_check(const struct output *output);
/* The same, for a reader that is waiting for what has been written. */
int output_flush(const struct output *output);
/*
 * Closes the output. Where `result` is negative it discards what was written and returns -1;
 * otherwise it puts the file in place. An output that is all zeros or failed to open is fine.
 */
int output_finish(struct output *output, int result);

/* Files whose paths begin so are of no use after a crash, and are not synced. It is borrowed. */
void output_set_fleeting(const char *prefix);
/* After a rename, which a crash could otherwise undo. It cuts `path` short. */
void sync_folder_of(char *path);

/* TMPDIR, or the usual one. */
const char *scratch_folder(void);
/* A file in TMPDIR that has no name, open for reading and writing. The caller closes it. */
FILE *scratch_open(void);
/* Fails if a write to it has, and otherwise goes back to its start. */
int scratch_rewind(FILE *stream);
/* Records that such a file failed, with the folder and errno, and returns -1. */
int scratch_failure(void);

#endif
