#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tensor/reader.h"

enum { OUTPUT_FILE = 2, FILE_COUNT };

static struct {
    int descriptor;
    char path[32];
} files[FILE_COUNT];

unsigned take_byte(struct bytes *bytes)
{
    if (bytes->size == 0)
        return 0;
    bytes->size--;
    return *bytes->data++;
}

struct bytes take_part(struct bytes *bytes)
{
    const uint8_t *mark = memmem(bytes->data, bytes->size, "####", 4);
    struct bytes part = {bytes->data, mark ? (size_t)(mark - bytes->data) : bytes->size};
    size_t taken = part.size + (mark ? 4 : 0);
    *bytes = (struct bytes){bytes->data + taken, bytes->size - taken};
    return part;
}

char *as_file(size_t number, struct bytes bytes)
{
    if (!files[number].descriptor) {
        files[number].descriptor = memfd_create("fuzz", 0);
        snprintf(files[number].path, sizeof files[number].path, "/dev/fd/%d",
                 files[number].descriptor);
    }
    if (ftruncate(files[number].descriptor, 0) < 0 ||
        pwrite(files[number].descriptor, bytes.data, bytes.size, 0) != (ssize_t)bytes.size)
        abort();
    return files[number].path;
}

struct job *start_job(void)
{
    static struct output output;
    static struct job job;
    job = (struct job){.output = &output};
    if (output_open(&output, as_file(OUTPUT_FILE, (struct bytes){(const uint8_t *)"", 0}),
                    OUTPUT_BINARY) < 0)
        abort();
    return &job;
}

void finish_job(struct job *job, int result)
{
    if (output_finish(job->output, job_finish(job, result)) < 0)
        return;
    char *path = files[OUTPUT_FILE].path;
    struct reader reader;
    struct row_range range;
    int found = reader_open(&reader, &path, 1, SOURCE_ONCE);
    reader.finite_only = true;
    while (found >= 0 && (found = reader_next(&reader, &range)) > 0)
        continue;
    if (found < 0) {
        fprintf(stderr, "the output is not sound: %s\n", error_message());
        abort();
    }
    reader_close(&reader);
}
