#include "base/protobuf.h"

#include <string.h>

#include "base/error.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_SIZED = 2, WIRE_FIXED32 = 5 };
enum { MOST_VARINT_BYTES = 10 };

static void append(struct protobuf *message, const void *bytes, size_t size)
{
    message->failed = message->failed || buffer_append(&message->buffer, bytes, size) < 0;
}

/* Seven bits a byte, the lowest first. Returns its length. */
static size_t encode(uint8_t *bytes, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size] = (uint8_t)value;
    return size + 1;
}

static void append_varint(struct protobuf *message, uint64_t value)
{
    uint8_t bytes[MOST_VARINT_BYTES];
    append(message, bytes, encode(bytes, value));
}

static void append_tag(struct protobuf *message, unsigned field, enum wire_type type)
{
    append_varint(message, field << 3 | type);
}

void protobuf_integer(struct protobuf *message, unsigned field, int64_t value)
{
    append_tag(message, field, WIRE_VARINT);
    append_varint(message, (uint64_t)value);
}

void protobuf_float(struct protobuf *message, unsigned field, float value)
{
    append_tag(message, field, WIRE_FIXED32);
    append(message, &value, sizeof value);
}

void protobuf_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size)
{
    append_tag(message, field, WIRE_SIZED);
    append_varint(message, size);
    append(message, bytes, size);
}

void protobuf_string(struct protobuf *message, unsigned field, const char *text)
{
    protobuf_bytes(message, field, text, strlen(text));
}

size_t protobuf_open(struct protobuf *message, unsigned field)
{
    append_tag(message, field, WIRE_SIZED);
    return message->buffer.size;
}

/* The size belongs in front of the contents, which move up to make room for it. */
void protobuf_close(struct protobuf *message, size_t opened)
{
    uint8_t bytes[MOST_VARINT_BYTES];
    size_t size = message->buffer.size - opened, length = encode(bytes, size);
    append(message, bytes, length);
    if (message->failed)
        return;
    char *contents = message->buffer.bytes + opened;
    memmove(contents + length, contents, size);
    memcpy(contents, bytes, length);
}

static int malformed(void)
{
    return failure("is damaged or cut short");
}

int protobuf_varint(struct slice *bytes, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < MOST_VARINT_BYTES && bytes->size; i++) {
        uint8_t byte = *bytes->at++;
        bytes->size--;
        *value |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return 0;
    }
    return malformed();
}

int protobuf_next(struct slice *message, struct protobuf_field *field)
{
    uint64_t tag, size;
    if (message->size == 0)
        return 0;
    if (protobuf_varint(message, &tag) < 0)
        return -1;
    *field = (struct protobuf_field){.number = tag >> 3};
    enum wire_type type = tag & 7;
    if (type == WIRE_VARINT)
        return protobuf_varint(message, &field->value) < 0 ? -1 : 1;
    size = type == WIRE_FIXED32   ? sizeof(uint32_t)
           : type == WIRE_FIXED64 ? sizeof(uint64_t)
                                  : UINT64_MAX;
    if ((type == WIRE_SIZED && protobuf_varint(message, &size) < 0) || size > message->size)
        return malformed();
    if (type == WIRE_SIZED)
        field->bytes = (struct slice){message->at, size};
    else
        memcpy(&field->value, message->at, size);
    *message = (struct slice){message->at + size, message->size - size};
    return 1;
}
