/*
 * What the libFuzzer targets share. A target hands its bytes to a converter as a file, and the
 * harness holds the converter to its promise: it fails with a message, or writes a sound data set.
 *
 * The harness owns the files and the job, and reuses them from input to input.
 */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "prep/job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Takes the first byte off, to choose options by; 0 where there is none. */
unsigned take_byte(struct bytes *bytes);
/* Takes off what stands before the first "####", and that too; or else takes everything. */
struct bytes take_part(struct bytes *bytes);

/* The path of a file that holds the bytes. There are two, numbered 0 and 1. */
char *as_file(size_t number, struct bytes bytes);
struct job *start_job(void);
/*
 * Aborts if `result` is a success whose output cannot be read back, or is not finite but for gaps.
 */
void finish_job(struct job *job, int result);

#endif
