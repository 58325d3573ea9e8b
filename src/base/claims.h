/*
 * Keeps a process's outputs apart from each other and from its inputs, whatever links or
 * spellings lead to them.
 *
 * Outputs are claimed first, on one thread. After that any thread may check an input. A claim
 * lasts as long as the process, and borrows its path. A path of "-" is a standard stream.
 */
#ifndef BASE_CLAIMS_H
#define BASE_CLAIMS_H

#include <stdbool.h>

/* `option` is the one that named it, without dashes. */
int claim_output(const char *path, const char *option);
/* The same for -o, which may take the place of an input so long as it replaces the file whole. */
int claim_result(const char *path);
/*
 * Fails, without naming the file, if an output would overwrite it. The very string that was claimed
 * passes, since that is an output being read back, as a checkpoint is.
 */
int claims_check_input(const char *path);

/* Whether two inputs are one regular file. */
bool is_same_file(const char *path, const char *other);

#endif
