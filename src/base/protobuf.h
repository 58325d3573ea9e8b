/*
 * The wire format of Protocol Buffers, for writing.
 *
 * A message starts as all zeros, and owns its buffer. A failure sticks, so a run of calls needs
 * only one check of `failed`.
 */
#ifndef BASE_PROTOBUF_H
#define BASE_PROTOBUF_H

#include <stdint.h>

#include "base/memory.h"

struct protobuf {
    struct buffer buffer;
    bool failed;
};

void protobuf_integer(struct protobuf *message, unsigned field, int64_t value);
void protobuf_float(struct protobuf *message, unsigned field, float value);
void protobuf_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size);
void protobuf_string(struct protobuf *message, unsigned field, const char *text);

/* What is written between these two is a message inside the field. They nest. */
size_t protobuf_open(struct protobuf *message, unsigned field);
void protobuf_close(struct protobuf *message, size_t opened);

#endif
