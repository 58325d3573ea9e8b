/*
 * A byte of options, a data set, and perhaps its statistics, for nn-prep norm and nn-dump.
 * Checksums would stop every mutation at the door, so they are put right first.
 */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "dump/dump.h"
#include "harness.h"
#include "prep/norm.h"

enum { CHAIN_DIGITS = 10 };

static size_t payload_size(const struct record_header *header)
{
    size_t size = dtype_size(header->type % DTYPE_COUNT);
    for (size_t i = 0; i < smaller(header->rank, MOST_AXES); i++)
        size = smaller(size * header->axis[i], MOST_PAYLOAD_BYTES);
    return round_up(size, RECORD_ALIGNMENT);
}

/* Where the old number has room for the new. */
static void mend_chain(uint8_t *text, size_t size, uLong chain)
{
    char digits[CHAIN_DIGITS + 1];
    uint8_t *key = memmem(text, size, "chain=", 6);
    uint8_t *end = key ? memchr(key, '\n', size - (size_t)(key - text)) : NULL;
    int room = end ? (int)(end - key - 6) : 0;
    if (room > 0 && room <= CHAIN_DIGITS &&
        snprintf(digits, sizeof digits, "%0*lu", room, chain) == room)
        memcpy(key + 6, digits, (size_t)room);
}

static char *as_sealed_file(size_t number, struct bytes bytes)
{
    uint8_t *copy = memcpy(allocate(bytes.size, 1), bytes.data, bytes.size);
    struct record_header header;
    uLong chain = 0;
    for (size_t at = 0, size; at + sizeof header <= bytes.size; at += sizeof header + size) {
        memcpy(&header, copy + at, sizeof header);
        uint8_t *payload = copy + at + sizeof header;
        size = smaller(payload_size(&header), bytes.size - at - sizeof header);
        bool ends = memcmp(header.name, "end", 4) == 0;
        if (ends)
            mend_chain(payload, size, chain);
        const Bytef *start = (const Bytef *)&header;
        header.header_checksum = crc32(0, start, offsetof(struct record_header, header_checksum));
        header.checksum =
            crc32(crc32(0, start, offsetof(struct record_header, checksum)), payload, size);
        chain = ends ? 0 : crc32(chain, (const Bytef *)&header.checksum, sizeof header.checksum);
        memcpy(copy + at, &header, sizeof header);
    }
    char *path = as_file(number, (struct bytes){copy, bytes.size});
    free(copy);
    return path;
}

static void dump(char *path, unsigned choice)
{
    struct output output;
    struct reader reader = {0};
    if (output_open(&output, "/dev/null", OUTPUT_BINARY) == 0 &&
        reader_open(&reader, &path, 1, SOURCE_WHOLE) == 0) {
        bool answers = choice & 4 && reader.schema.answers != ANSWERS_NONE;
        int (*const writers[])(struct reader *, struct output *, bool) = {dump_tsv, dump_npy,
                                                                          dump_kaldi};
        if (choice % 4 < COUNT_OF(writers))
            writers[choice % 4](&reader, &output, answers);
        else
            dump_png(&reader, &output, choice & 4 ? "2" : NULL, 5);
    }
    reader_close(&reader);
    output_finish(&output, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    unsigned choice = take_byte(&bytes);
    char *path = as_sealed_file(0, take_part(&bytes));
    dump(path, choice);
    struct norm_options options = {&path, 1, (int)(choice / 16 % METHOD_COUNT),
                                   .per_item = choice & 8 && !bytes.size,
                                   .load = bytes.size ? as_sealed_file(1, bytes) : NULL};
    struct job *job = start_job();
    finish_job(job, prep_norm(job, &options));
    return 0;
}
