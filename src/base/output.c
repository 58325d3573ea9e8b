#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum { MOST_OPEN = 1024 };

static char *_Atomic temporaries[MOST_OPEN];

static void replace_temporary(char *from, char *to)
{
    for (size_t i = 0; i < MOST_OPEN; i++) {
        char *expected = from;
        if (atomic_compare_exchange_strong(&temporaries[i], &expected, to))
            return;
    }
}

void output_remove_temporaries(void)
{
    for (size_t i = 0; i < MOST_OPEN; i++) {
        char *path = temporaries[i];
        if (path)
            unlink(path);
    }
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* `old` describes the file to be replaced, if there is one. A link to it stays a link. */
static int open_beside(struct output *output, const char *path, const struct stat *old)
{
    if (old && access(path, W_OK) < 0)
        return failure_errno("%s", path);
    output->target = old ? realpath(path, NULL) : strdup(path);
    if (!output->target)
        return failure_errno("%s", path);

    const char *slash = strrchr(output->target, '/');
    int folder = slash ? (int)(slash + 1 - output->target) : 0;
    char *temporary;
    if (asprintf(&temporary, "%.*s.%.200s.XXXXXX", folder, output->target,
                 output->target + folder) < 0)
        return failure_errno("%s", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0) {
        failure_errno("%s", path);
        free(temporary);
        return -1;
    }
    output->temporary = temporary;
    replace_temporary(NULL, temporary);
    fchmod(descriptor, old ? old->st_mode & 0777 : new_file_mode());
    output->stream = fdopen(descriptor, "w");
    return output->stream ? 0 : failure_errno("%s", path);
}

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

/* Devices, pipes and the shell's descriptors cannot be replaced, only written to. */
static bool is_written_in_place(const char *path, const struct stat *status)
{
    return !S_ISREG(status->st_mode) || starts_with(path, "/dev/fd/") ||
           strcmp(path, "/dev/stderr") == 0;
}

int output_open(struct output *output, const char *path, enum output_kind kind)
{
    struct stat old;
    int result = 0;
    *output = (struct output){.name = is_standard(path) ? "standard output" : path};
    if (is_standard(path))
        output->stream = stdout;
    else if (*path == '\0')
        result = failure_as(STATUS_USAGE, "the output file's name is empty");
    else if (stat(path, &old) < 0)
        result = open_beside(output, path, NULL);
    else if (!is_written_in_place(path, &old))
        result = open_beside(output, path, &old);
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
    if (!is_standard(path) && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return 0; /* closing it would show its reader an end of file */
    struct output output;
    if (output_open(&output, path, kind) < 0)
        return -1;
    output_finish(&output, -1);
    return 0;
}

static bool is_one_file(const char *path, const char *other, mode_t kind)
{
    struct stat one, two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && (one.st_mode & S_IFMT) == kind &&
           one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

bool output_same(const char *path, const char *other)
{
    if (is_standard(path) || is_standard(other))
        return is_standard(path) && is_standard(other);
    if (access(path, F_OK) == 0)
        return is_one_file(path, other, S_IFREG);
    char *one = strdupa(path), *two = strdupa(other);
    return strcmp(basename(one), basename(two)) == 0 &&
           is_one_file(dirname(one), dirname(two), S_IFDIR);
}

int output_check(const struct output *output)
{
    return ferror(output->stream) ? failure_errno("%s", output->name) : 0;
}

/* Without this, a crash could still bring the old file back. Some file systems cannot do it. */
static void sync_folder_of(char *path)
{
    int descriptor = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

int output_finish(struct output *output, int result)
{
    FILE *stream = output->stream;
    if (stream && result >= 0 &&
        (fflush(stream) != 0 || ferror(stream) || (output->temporary && fsync(fileno(stream)) < 0)))
        result = failure_errno("%s", output->name);
    if (stream && stream != stdout && fclose(stream) != 0 && result >= 0)
        result = failure_errno("%s", output->name);

    if (output->temporary) {
        if (result >= 0 && rename(output->temporary, output->target) < 0)
            result = failure_errno("%s", output->name);
        if (result < 0)
            unlink(output->temporary);
        else
            sync_folder_of(output->target);
        replace_temporary(output->temporary, NULL);
    }
    free(output->temporary);
    free(output->target);
    *output = (struct output){0};
    return result < 0 ? -1 : 0;
}

FILE *scratch_open(void)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = P_tmpdir;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/nnpipe.XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *stream = descriptor < 0 || unlink(path) < 0 ? NULL : fdopen(descriptor, "w+");
    if (!stream)
        failure_errno("a temporary file in %s (TMPDIR)", folder);
    return stream;
}
