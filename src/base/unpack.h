/*
 * The bytes of a file or pipe as they arrive, unpacked if they are gzip. zlib's own gzread() waits
 * until its buffer is full, and so holds back the last item of a pipe that stays open.
 *
 * An unpacker owns its descriptor. Its errors do not name the file.
 */
#ifndef BASE_UNPACK_H
#define BASE_UNPACK_H

#include <sys/types.h>

struct unpacker;

/* NULL on failure, when it has closed the descriptor. */
struct unpacker *unpacker_open(int descriptor);
/* At least one byte and at most `size`, or 0 at the end. */
ssize_t unpacker_read(struct unpacker *unpacker, void *bytes, size_t size);
int unpacker_rewind(struct unpacker *unpacker);
/* NULL is fine. */
void unpacker_close(struct unpacker *unpacker);

#endif
