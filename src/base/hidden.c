#include "base/hidden.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_NAMED = 1024, MOST_DRAFTS = 10000 };

static char *_Atomic named[MOST_NAMED];

static void replace_named(char *from, char *to)
{
    for (size_t i = 0; i < MOST_NAMED; i++) {
        char *expected = from;
        if (atomic_compare_exchange_strong(&named[i], &expected, to))
            return;
    }
}

void hidden_remove_all(void)
{
    for (size_t i = 0; i < MOST_NAMED; i++) {
        char *path = named[i];
        if (path)
            unlink(path);
    }
}

static bool is_name_of(const char *path, int descriptor)
{
    struct stat name, file;
    return path && lstat(path, &name) == 0 && fstat(descriptor, &file) == 0 &&
           name.st_dev == file.st_dev && name.st_ino == file.st_ino;
}

static void remove_if_abandoned(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && is_name_of(path, descriptor))
        unlink(path);
    close(descriptor);
}

/* Until it is locked, another process may take a new file for an abandoned one. */
static int create(const char *path, mode_t mode)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return -1;
    bool taken = flock(descriptor, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    if (!taken && is_name_of(path, descriptor))
        return descriptor;
    close(descriptor);
    errno = EEXIST;
    return -1;
}

static int link_nameless(int descriptor, const char *path)
{
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", descriptor);
    flock(descriptor, LOCK_EX);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0 ? -1 : descriptor;
}

/* Names the file .TARGET.nnpipe-SUFFIX, and makes it with `mode` if it is not open yet. */
static int take_name(struct hidden *hidden, const char *target, const char *suffix, mode_t mode)
{
    const char *slash = strrchr(target, '/');
    int folder = slash ? (int)(slash + 1 - target) : 0;
    char *path;
    if (asprintf(&path, "%.*s.%.200s.nnpipe-%s", folder, target, target + folder, suffix) < 0)
        return -1;
    remove_if_abandoned(path);
    int descriptor =
        hidden->descriptor < 0 ? create(path, mode) : link_nameless(hidden->descriptor, path);
    if (descriptor < 0) {
        free(path);
        return -1;
    }
    *hidden = (struct hidden){descriptor, path};
    replace_named(NULL, path);
    return 0;
}

/* Several processes may write one target at once, and the last to finish wins. */
static int name_draft(struct hidden *draft, const char *target)
{
    for (int number = 0; number < MOST_DRAFTS; number++) {
        char suffix[16];
        snprintf(suffix, sizeof suffix, "%d", number);
        if (take_name(draft, target, suffix, 0600) == 0)
            return 0;
        if (errno != EEXIST)
            break;
    }
    return -1;
}

int hidden_draft(struct hidden *draft, const char *target)
{
    *draft = (struct hidden){.descriptor = -1};
    char *folder = strdupa(target), *slash = strrchr(folder, '/');
    if (slash)
        slash[1] = '\0';
    if (access("/proc/self/fd", F_OK) == 0)
        draft->descriptor = open(slash ? folder : ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    return draft->descriptor < 0 ? name_draft(draft, target) : 0;
}

int hidden_publish(struct hidden *draft, const char *target)
{
    if (!draft->path && name_draft(draft, target) < 0)
        return -1;
    /* Where locks do not reach other machines, the name may be another's draft by now. */
    if (!is_name_of(draft->path, draft->descriptor)) {
        errno = ESTALE;
        return -1;
    }
    return rename(draft->path, target);
}

int hidden_lock(struct hidden *lock, const char *target)
{
    *lock = (struct hidden){.descriptor = -1};
    return take_name(lock, target, "lock", 0666);
}

void hidden_release(struct hidden *hidden)
{
    if (!hidden->path)
        return;
    replace_named(hidden->path, NULL);
    if (is_name_of(hidden->path, hidden->descriptor))
        unlink(hidden->path);
    free(hidden->path);
    hidden->path = NULL;
}
