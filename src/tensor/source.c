#include "tensor/source.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/claims.h"
#include "base/input.h"
#include "base/output.h"
#include "base/random.h"

enum { RELEASE_BYTES = 8 << 20 };

/* Maps `stream` if it is a file with something in it. Returns 0, and leaves it be, otherwise. */
static int map_file(struct source *source, FILE *stream)
{
    struct stat status;
    int descriptor = fileno(stream);
    if (fstat(descriptor, &status) < 0)
        return failure_errno("%s", source->name);
    if (!S_ISREG(status.st_mode) || status.st_size == 0 || lseek(descriptor, 0, SEEK_CUR) != 0)
        return 0;
    void *map = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (map == MAP_FAILED)
        return failure_errno("%s", source->name);
    source->map = map;
    source->map_size = (size_t)status.st_size;
    source->changed = status.st_ctim;
    return 0;
}

static int spool_and_map(struct source *source)
{
    FILE *spool = scratch_open();
    if (!spool)
        return failure_in("%s", source->name);
    char bytes[1 << 16];
    for (size_t size, total = 0; (size = fread(bytes, 1, sizeof bytes, source->pipe)) > 0;
         total += size) {
        /* What is no stream may also have no end: keep just enough of it to say so. */
        bool foreign = total == 0 && size >= 4 && memcmp(bytes, RECORD_MAGIC, 4) != 0;
        if (fwrite(bytes, 1, size, spool) != size || foreign)
            break;
    }
    int result;
    if (ferror(source->pipe))
        result = failure_errno("%s", source->name);
    else if (scratch_rewind(spool) < 0)
        result = failure_in("%s", source->name);
    else
        result = map_file(source, spool);
    fclose(spool);
    return result;
}

static void close_pipe(struct source *source)
{
    if (source->pipe && source->pipe != stdin && !source->borrowed)
        fclose(source->pipe);
    source->pipe = NULL;
}

int source_open(struct source *source, const char *path, enum source_mode mode)
{
    static bool standard_input_taken;
    bool standard = strcmp(path, "-") == 0;
    *source = (struct source){.name = input_name(path), .mode = mode};
    if (standard && standard_input_taken)
        return failure_as(STATUS_USAGE, "standard input cannot hold two inputs; name a file");
    if (standard && isatty(STDIN_FILENO))
        return failure_as(STATUS_USAGE, "standard input is a terminal; name a file, or try --help");
    standard_input_taken |= standard;
    if (claims_check_input(path) < 0)
        return failure_in("%s", source->name);

    source->pipe = standard ? stdin : fopen(path, "re");
    if (!source->pipe)
        return failure_errno("%s", path);
    int result = map_file(source, source->pipe);
    if (source->map)
        source->path = standard ? "/dev/stdin" : path;
    if (result == 0 && !source->map && mode == SOURCE_WHOLE)
        result = spool_and_map(source);
    if (result < 0 || source->map)
        close_pipe(source);
    return result;
}

void source_borrow(struct source *source, FILE *stream, const char *name)
{
    *source = (struct source){.name = name, .pipe = stream, .borrowed = true};
}

void source_close(struct source *source)
{
    close_pipe(source);
    if (source->map)
        munmap(source->map, source->map_size);
    buffer_free(&source->buffer);
    meta_free(&source->begin);
    meta_free(&source->end);
    *source = (struct source){0};
}

/* Points `bytes` at the next `*size` bytes, and lowers `*size` where the input has fewer. */
static int take(struct source *source, const void **bytes, size_t *size)
{
    if (source->map) {
        *size = smaller(*size, source->map_size - source->offset);
        *bytes = source->map + source->offset;
    } else {
        if (RESERVE(source->buffer.bytes, source->buffer.capacity, *size) < 0)
            return -1;
        *size = fread(source->buffer.bytes, 1, *size, source->pipe);
        *bytes = source->buffer.bytes;
        if (ferror(source->pipe))
            return failure_errno("cannot read");
    }
    source->offset += *size;
    return 0;
}

/* Pages that were read once would otherwise stay charged to the process. */
static void release_pages(struct source *source)
{
    while (source->map && source->mode == SOURCE_ONCE &&
           source->offset - source->released >= 2 * (size_t)RELEASE_BYTES) {
        madvise(source->map + source->released, RELEASE_BYTES, MADV_DONTNEED);
        source->released += RELEASE_BYTES;
    }
}

static int cut_short(const struct source *source)
{
    return failure("cut short at byte %" PRIu64 ": the stream has no end record", source->offset);
}

static int damaged(uint64_t start)
{
    return failure("damaged at byte %" PRIu64 ": the record there fails its checksum (or was cut "
                   "short, with more written after it)",
                   start);
}

/* 1, or 0 where the input ends cleanly before the header. */
static int read_header(struct source *source, struct record_header *header)
{
    uint64_t start = source->offset;
    const void *bytes;
    size_t size = sizeof *header;
    if (take(source, &bytes, &size) < 0)
        return -1;
    if (size == 0)
        return 0;
    *header = (struct record_header){0};
    memcpy(header, bytes, size);

    /* With the magic put right, a header whose only fault lay there passes its checksum. */
    bool has_magic = memcmp(header->magic, RECORD_MAGIC, smaller(size, 4)) == 0;
    memcpy(header->magic, RECORD_MAGIC, 4);
    bool sound = header->header_checksum ==
                 crc32(0, (const Bytef *)header, offsetof(struct record_header, header_checksum));
    if (!has_magic && !sound && start == 0)
        return failure("not an nnpipe tensor stream; nn-prep makes one");
    if (has_magic && size < sizeof *header)
        return cut_short(source);
    if (!has_magic || !sound)
        return damaged(start);
    if (header->version != FORMAT_VERSION && header->version != SECOND_FORMAT_VERSION)
        return failure("format version %u, but this release reads versions %d and %d",
                       header->version, FORMAT_VERSION, SECOND_FORMAT_VERSION);
    return 1;
}

static int describe(const struct record_header *header, struct record *record)
{
    if (header->type >= DTYPE_COUNT || header->rank < 1 || header->rank > MOST_AXES ||
        header->name[RECORD_NAME_SIZE - 1] != '\0')
        return failure("has an unknown type, rank or name");
    *record = (struct record){.type = header->type, .shape.rank = header->rank};
    memcpy(record->name, header->name, RECORD_NAME_SIZE);
    for (size_t i = 0; i < header->rank; i++)
        record->shape.axis[i] = header->axis[i];
    size_t count = shape_size(&record->shape);
    if (count > MOST_PAYLOAD_BYTES / dtype_size(record->type))
        return failure("claims the shape %s, past the limit of %d MiB a record",
                       shape_text(&record->shape).text, MOST_PAYLOAD_BYTES >> 20);
    record->size = count * dtype_size(record->type);
    return 0;
}

static int read_record(struct source *source, struct record *record, uint32_t *checksum)
{
    release_pages(source);
    uint64_t start = source->offset;
    struct record_header header;
    int found = read_header(source, &header);
    if (found <= 0)
        return found;
    if (describe(&header, record) < 0)
        return failure_in("the record at byte %" PRIu64, start);

    size_t padded = round_up(record->size, RECORD_ALIGNMENT), size = padded;
    if (take(source, &record->payload, &size) < 0)
        return -1;
    if (size < padded)
        return cut_short(source);
    uLong sum = crc32(0, (const Bytef *)&header, offsetof(struct record_header, checksum));
    if (crc32(sum, record->payload, (uInt)padded) != header.checksum)
        return damaged(start);
    *checksum = header.checksum;
    source->fingerprint = random_bits(source->fingerprint, header.checksum);
    source->digest = random_bits(source->digest, header.checksum);
    return 1;
}

static void count_record(struct source *source, uint32_t checksum)
{
    source->records++;
    source->chain = (uint32_t)crc32(source->chain, (const Bytef *)&checksum, sizeof checksum);
}

static int read_begin(struct source *source)
{
    struct record record;
    uint32_t checksum;
    uint64_t start = source->offset;
    int found = read_record(source, &record, &checksum);
    if (found == 0 && source->streams == 0)
        return failure("empty: there is no stream in it");
    if (found <= 0)
        return found;
    if (strcmp(record.name, "begin") != 0)
        return failure("the stream at byte %" PRIu64 " lacks its begin record", start);

    meta_free(&source->begin);
    meta_free(&source->end);
    source->streams++;
    source->records = source->chain = 0;
    count_record(source, checksum);
    if (meta_parse(&source->begin, record.payload, record.size) < 0)
        return -1;
    const char *kind = meta_get(&source->begin, "kind");
    return kind && *kind ? 1 : failure("the stream does not say its kind");
}

const char *source_peek(struct source *source)
{
    int found = source_begin(source, NULL);
    source->begun = found > 0;
    return found < 0 ? NULL : found ? meta_get(&source->begin, "kind") : "";
}

static const char *article(const char *kind)
{
    return strcmp(kind, "model") == 0 || strcmp(kind, "checkpoint") == 0 ? "a " : "";
}

int source_begin(struct source *source, const char *kind)
{
    int found = source->begun ? 1 : read_begin(source);
    source->begun = false;
    if (found <= 0)
        return found < 0 ? failure_in("%s", source->name) : 0;
    const char *actual = meta_get(&source->begin, "kind");
    if (kind && strcmp(actual, kind) != 0)
        return failure("%s: holds %s%s, not %s%s", source->name, article(actual), actual,
                       article(kind), kind);
    return 1;
}

static int check_end(struct source *source, const struct record *record)
{
    uint64_t records, chain;
    if (meta_parse(&source->end, record->payload, record->size) < 0 ||
        meta_get_whole(&source->end, "records", &records) < 0 ||
        meta_get_whole(&source->end, "chain", &chain) < 0)
        return -1;
    if (records != source->records || chain != source->chain)
        return failure("damaged: records before byte %" PRIu64 " are missing or out of order",
                       source->offset);
    return 0;
}

static int read_next(struct source *source, struct record *record)
{
    uint32_t checksum;
    uint64_t start = source->offset;
    int found = read_record(source, record, &checksum);
    if (found <= 0)
        return found < 0 ? -1 : cut_short(source);
    if (strcmp(record->name, "begin") == 0)
        return failure("cut short at byte %" PRIu64 ": a stream begins before the last has ended",
                       start);
    if (strcmp(record->name, "end") == 0)
        return check_end(source, record);
    count_record(source, checksum);
    return 1;
}

int source_next(struct source *source, struct record *record)
{
    int found = read_next(source, record);
    return found < 0 ? failure_in("%s", source->name) : found;
}

void source_keep(struct source *source, struct buffer *keeper)
{
    struct buffer spare = *keeper;
    *keeper = source->buffer;
    source->buffer = spare;
}

int source_check_unchanged(struct source *source)
{
    struct stat status = {0}; /* a file that has been removed is checked once more */
    if (!source->path)
        return 0;
    stat(source->path, &status);
    if (status.st_ctim.tv_sec == source->changed.tv_sec &&
        status.st_ctim.tv_nsec == source->changed.tv_nsec)
        return 0;
    struct source again = {.mode = SOURCE_WHOLE, .map = source->map, .map_size = source->map_size};
    struct record record;
    uint32_t checksum;
    while (read_record(&again, &record, &checksum) > 0)
        continue;
    source->changed = status.st_ctim;
    return again.digest == source->digest
               ? 0
               : failure("%s: was written over while in use", source->name);
}

int record_get_names(const struct record *record, struct names *names)
{
    const char *name = record->payload, *end = name + record->size;
    if (record->type != DTYPE_U8 || (record->size && end[-1] != '\0'))
        return failure("the record '%s' is not a list of names", record->name);
    for (; name < end; name += strlen(name) + 1) {
        if (names_find(names, name) >= 0)
            return failure("the record '%s' lists '%s' twice", record->name, name);
        if (names_add(names, name) < 0)
            return -1;
    }
    return 0;
}
