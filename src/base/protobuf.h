/*
 * The wire format of Protocol Buffers.
 *
 * A message that is written starts as all zeros, and owns its buffer. A failure sticks, so a run of
 * calls needs only one check of `failed`. What is read points into the caller's bytes.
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

struct slice {
    const uint8_t *at;
    size_t size;
};

struct protobuf_field {
    uint64_t number;
    uint64_t value;     /* an integer, or the bits of a float */
    struct slice bytes; /* a string or a message; else NULL */
};

/* Each takes what it reads off the front. 1 with the next field, or 0 at the message's end. */
int protobuf_next(struct slice *message, struct protobuf_field *field);
int protobuf_varint(struct slice *bytes, uint64_t *value);

#endif
