/*
 * The record, the unit of every stream, and its header's bytes. nnt(5) is the specification.
 */
#ifndef TENSOR_RECORD_H
#define TENSOR_RECORD_H

#include "tensor/values.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "payloads are used where they lie, which needs a little-endian processor"
#endif

#define RECORD_MAGIC "\x89NNT"

enum {
    FORMAT_VERSION = 1,
    SECOND_FORMAT_VERSION = 2, /* of typed rows and transcripts, which old readers would misread */
    RECORD_ALIGNMENT = 64,
    RECORD_NAME_SIZE = 32,
    MOST_PAYLOAD_BYTES = 256 << 20,
    USUAL_PAYLOAD_BYTES = 1 << 20, /* what writers aim at */
};

struct record_header {
    char magic[4];
    uint16_t version;
    uint8_t type, rank;
    char name[RECORD_NAME_SIZE];
    uint32_t axis[MOST_AXES];
    uint32_t header_checksum; /* of the bytes above, so that a size is trusted before it is used */
    uint32_t checksum;        /* of the bytes above, the payload and the padding */
};

/* A record as a reader sees it. The payload belongs to the source that it came from. */
struct record {
    char name[RECORD_NAME_SIZE];
    enum dtype type;
    struct shape shape;
    const void *payload;
    size_t size; /* in bytes, without the padding */
};

#endif
