#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/claims.h"
#include "base/error.h"
#include "base/text.h"

static const char *fleeting;

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* A link to the file stays a link. */
static int open_draft(struct output *output, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && access(path, W_OK) < 0)
        return failure_errno("%s", path);
    char *target = exists ? realpath(path, NULL) : strdup(path);
    int result = target ? hidden_draft(&output->draft, target) : -1;
    output->target = target;
    if (result < 0)
        return failure_errno("%s", path);
    fchmod(output->draft.descriptor, exists ? old.st_mode & 0777 : new_file_mode());
    output->stream = fdopen(output->draft.descriptor, "w");
    return output->stream ? 0 : failure_errno("%s", path);
}

/* One that was closed is better found now than after the work. */
static int open_standard(struct output *output)
{
    output->stream = stdout;
    if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return 0;
    errno = EBADF;
    return failure_errno("%s", output->name);
}

bool output_is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
           strcmp(path, "/dev/fd/1") == 0;
}

/* Devices, pipes and the shell's descriptors can only be written to. */
bool output_is_replaced(const char *path)
{
    struct stat status;
    return !output_is_standard(path) && !starts_with(path, "/dev/fd/") &&
           strcmp(path, "/dev/stderr") != 0 && (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

int output_open(struct output *output, const char *path, enum output_kind kind)
{
    int result = 0;
    *output = (struct output){.name = output_is_standard(path) ? "standard output" : path};
    if (!path && claim_result("-") < 0)
        result = -1;
    else if (output_is_standard(path))
        result = open_standard(output);
    else if (*path == '\0')
        result = failure_as(STATUS_USAGE, "the output file's name is empty");
    else if (output_is_replaced(path))
        result = open_draft(output, path);
    else if (!(output->stream = fopen(path, "ae")))
        result = failure_errno("%s", path);

    if (result == 0 && kind == OUTPUT_BINARY && isatty(fileno(output->stream)))
        result = failure_as(STATUS_USAGE, "will not write binary data to a terminal; "
                                          "redirect it, or use -o FILE");
    return result < 0 ? output_finish(output, -1) : 0;
}

int output_probe(const char *path, enum output_kind kind)
{
    struct stat status;
    if (!output_is_standard(path) && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return 0; /* closing it would show its reader an end of file */
    struct output output;
    if (output_open(&output, path, kind) < 0)
        return -1;
    output_finish(&output, -1);
    return 0;
}

int output_check(const struct output *output)
{
    return ferror(output->stream) ? failure_errno("%s", output->name) : 0;
}

int output_flush(const struct output *output)
{
    return fflush(output->stream) != 0 ? failure_errno("%s", output->name) : output_check(output);
}

void output_set_fleeting(const char *prefix)
{
    fleeting = prefix;
}

static bool must_last(const struct output *output)
{
    return output->target && !(fleeting && starts_with(output->name, fleeting));
}

void sync_folder_of(char *path)
{
    int descriptor = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

static int flush_and_sync(const struct output *output)
{
    if (output_flush(output) < 0)
        return -1;
    if (must_last(output) && fsync(output->draft.descriptor) < 0)
        return failure_errno("%s", output->name);
    return 0;
}

int output_finish(struct output *output, int result)
{
    FILE *stream = output->stream;
    if (stream && result >= 0)
        result = flush_and_sync(output);
    if (output->target && result >= 0) {
        if (hidden_publish(&output->draft, output->target) < 0)
            result = failure_errno("%s", output->name);
        else if (must_last(output))
            sync_folder_of(output->target);
    }
    hidden_release(&output->draft);
    if (stream && stream != stdout && fclose(stream) != 0 && result >= 0)
        result = failure_errno("%s", output->name);
    free(output->target);
    *output = (struct output){0};
    return result < 0 ? -1 : 0;
}

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

int scratch_failure(void)
{
    return failure_errno("a temporary file in %s (TMPDIR)", scratch_folder());
}

FILE *scratch_open(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/nnpipe.XXXXXX", scratch_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *stream = descriptor < 0 || unlink(path) < 0 ? NULL : fdopen(descriptor, "w+");
    if (!stream)
        scratch_failure();
    return stream;
}

int scratch_rewind(FILE *stream)
{
    bool sound = !ferror(stream) && fflush(stream) == 0 && fseek(stream, 0, SEEK_SET) == 0;
    return sound ? 0 : scratch_failure();
}
