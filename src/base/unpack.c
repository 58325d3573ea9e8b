#include "base/unpack.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/memory.h"

enum { BLOCK_BYTES = 1 << 16, GZIP_ONLY = 16 };

enum state { AT_START, PLAIN, IN_MEMBER, AFTER_MEMBER, ENDED };

struct unpacker {
    int descriptor;
    enum state state;
    z_stream stream; /* its input is what has been read of `block` and not yet used */
    unsigned char block[BLOCK_BYTES];
};

struct unpacker *unpacker_open(int descriptor)
{
    struct unpacker *unpacker = allocate(1, sizeof *unpacker);
    if (unpacker && inflateInit2(&unpacker->stream, GZIP_ONLY + MAX_WBITS) == Z_OK) {
        unpacker->descriptor = descriptor;
        return unpacker;
    }
    failure("out of memory");
    free(unpacker);
    close(descriptor);
    return NULL;
}

/* Reads until `least` bytes are waiting. 1, or 0 where the input ends first. */
static int await(struct unpacker *unpacker, size_t least)
{
    z_stream *stream = &unpacker->stream;
    while (stream->avail_in < least) {
        if (stream->avail_in)
            memmove(unpacker->block, stream->next_in, stream->avail_in);
        stream->next_in = unpacker->block;
        ssize_t got = read(unpacker->descriptor, unpacker->block + stream->avail_in,
                           BLOCK_BYTES - stream->avail_in);
        if (got <= 0)
            return got < 0 ? failure_errno("cannot read") : 0;
        stream->avail_in += (uInt)got;
    }
    return 1;
}

/* Members may follow one another. What else follows one is ignored, as gzip ignores it. */
static int look_for_member(struct unpacker *unpacker)
{
    int found = await(unpacker, 2);
    if (found > 0 && memcmp(unpacker->stream.next_in, "\x1f\x8b", 2) == 0) {
        inflateReset(&unpacker->stream);
        unpacker->state = IN_MEMBER;
    } else {
        unpacker->state = unpacker->state == AT_START ? PLAIN : ENDED;
    }
    return found;
}

static ssize_t copy_plain(struct unpacker *unpacker, void *bytes, size_t size)
{
    z_stream *stream = &unpacker->stream;
    int found = await(unpacker, 1);
    if (found == 0)
        unpacker->state = ENDED;
    if (found <= 0)
        return found;
    size = smaller(size, stream->avail_in);
    memcpy(bytes, stream->next_in, size);
    stream->next_in += size;
    stream->avail_in -= (uInt)size;
    return (ssize_t)size;
}

/* One step, which may give nothing. */
static ssize_t unpack(struct unpacker *unpacker, void *bytes, size_t size)
{
    z_stream *stream = &unpacker->stream;
    stream->next_out = bytes;
    stream->avail_out = (uInt)smaller(size, BLOCK_BYTES);
    int status = inflate(stream, Z_SYNC_FLUSH);
    if (status == Z_BUF_ERROR) {
        int found = await(unpacker, 1);
        return found > 0 ? 0 : found < 0 ? -1 : failure("the gzip data is cut short");
    }
    if (status == Z_STREAM_END)
        unpacker->state = AFTER_MEMBER;
    else if (status != Z_OK)
        return failure(status == Z_MEM_ERROR ? "out of memory" : "the gzip data is damaged");
    return stream->next_out - (Bytef *)bytes;
}

ssize_t unpacker_read(struct unpacker *unpacker, void *bytes, size_t size)
{
    ssize_t got = 0;
    while (got == 0 && unpacker->state != ENDED) {
        if (unpacker->state == PLAIN)
            got = copy_plain(unpacker, bytes, size);
        else if (unpacker->state == IN_MEMBER)
            got = unpack(unpacker, bytes, size);
        else if (look_for_member(unpacker) < 0)
            return -1;
    }
    return got;
}

int unpacker_rewind(struct unpacker *unpacker)
{
    unpacker->state = AT_START;
    unpacker->stream.avail_in = 0;
    return lseek(unpacker->descriptor, 0, SEEK_SET) < 0 ? failure_errno("cannot read it again") : 0;
}

void unpacker_close(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    inflateEnd(&unpacker->stream);
    close(unpacker->descriptor);
    free(unpacker);
}
