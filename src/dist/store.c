#include "dist/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"

/* A store's own paths are short, so none is cut where its folder leaves them this much room. */
enum { ROOM_FOR_NAMES = 128, MOST_REMOVALS = 8 };
#define TEMPORARY "nn-train-dist."
#define SCRATCH "scratch."
#define SAVED "saved."

struct path path_of(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the folders, which are our own */
static int remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return 0;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    alignas(struct dirent64) char entries[2048];
    for (ssize_t size; folder >= 0 && (size = getdents64(folder, entries, sizeof entries)) > 0;)
        for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
            const char *child = at + offsetof(struct dirent64, d_name);
            if (strcmp(child, ".") != 0 && strcmp(child, "..") != 0)
                remove_at(folder, child);
        }
    close(folder);
    return unlinkat(parent, name, AT_REMOVEDIR);
}

/* A worker that is on its way out may still add a file. */
void folder_remove(const char *path)
{
    for (int tries = 0; tries < MOST_REMOVALS && remove_at(AT_FDCWD, path) < 0; tries++)
        continue;
}

int folder_renew(const char *path)
{
    folder_remove(path);
    return mkdir(path, 0777) < 0 ? failure_errno("%s", path) : 0;
}

/* A runner may be given its paths in another folder, or on its command line. */
static int make_absolute(struct path *path)
{
    struct path here;
    if (path->text[0] != '/' && !getcwd(here.text, sizeof here.text))
        return -1;
    if (path->text[0] != '/')
        *path = path_of("%s/%s", here.text, path->text);
    errno = ENAMETOOLONG;
    return strlen(path->text) < PATH_MAX - ROOM_FOR_NAMES ? 0 : -1;
}

static int make_with_parents(struct path path)
{
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path.text, 0777); /* if that matters, the last will fail too */
    }
    return mkdir(path.text, 0777) < 0 && errno != EEXIST ? -1 : 0;
}

/* A folder whose lock nobody holds was left by a kill. */
static void remove_if_abandoned(const char *folder)
{
    struct stat status;
    if (lstat(folder, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid())
        return;
    int lock = open(path_of("%s/lock", folder).text, O_WRONLY | O_CLOEXEC);
    if (lock < 0)
        return;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        folder_remove(folder);
    close(lock);
}

static int open_temporary(struct store *store)
{
    struct path parent = path_of("%s", scratch_folder());
    store->name = path_of("%s (TMPDIR)", parent.text);
    DIR *listing = make_absolute(&parent) < 0 ? NULL : opendir(parent.text);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (starts_with(entry->d_name, TEMPORARY) &&
            strlen(entry->d_name) == strlen(TEMPORARY "XXXXXX"))
            remove_if_abandoned(path_of("%s/%s", parent.text, entry->d_name).text);
    if (listing)
        closedir(listing);

    struct path folder = path_of("%s/" TEMPORARY "XXXXXX", parent.text);
    if (!mkdtemp(folder.text))
        return failure_errno("%s", store->name.text);
    store->folder = store->scratch = folder;
    store->draft = path_of("%s/draft", folder.text);
    /* The lock gets its name only once it is held. */
    struct path held = path_of("%s/held", folder.text);
    store->lock = open(held.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (store->lock < 0 || flock(store->lock, LOCK_EX) < 0 ||
        rename(held.text, path_of("%s/lock", folder.text).text) < 0)
        return failure_errno("%s", store->name.text);
    return 0;
}

/* A kill may have left an earlier state beside the last. Version 1 named one by its round alone. */
static void take_entry(struct store *store, const char *name)
{
    struct path path = path_of("%s/%s", store->folder.text, name);
    bool version1 = !starts_with(name, SAVED);
    uint64_t round;
    if (starts_with(name, SCRATCH))
        folder_remove(path.text);
    if (!parse_whole(name + (version1 ? 0 : strlen(SAVED)), &round))
        return;
    if (round < store->saved_round || (round == store->saved_round && version1)) {
        folder_remove(path.text);
        return;
    }
    store_forget(store);
    store->saved_round = round;
    store->saved = path;
    store->saved_by_version1 = version1;
}

static int open_lasting(struct store *store, struct path folder, const char *name)
{
    store->name = path_of("%s", name);
    if (make_absolute(&folder) < 0 || make_with_parents(folder) < 0)
        return failure_errno("%s: cannot keep work there", name);
    struct path lock = path_of("%s/lock", folder.text);
    if ((store->lock = open(lock.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return failure_errno("%s: cannot keep work there", name);
    if (flock(store->lock, LOCK_EX | LOCK_NB) < 0 || access(lock.text, F_OK) < 0)
        return failure("%s: another run is using it", name);

    DIR *listing = opendir(folder.text);
    if (!listing)
        return failure_errno("%s", name);
    store->folder = folder;
    for (const struct dirent *entry; (entry = readdir(listing));)
        take_entry(store, entry->d_name);
    closedir(listing);
    /* The workers of a killed run may not be gone yet, so each run has scratch space of its own. */
    struct path scratch = path_of("%s/" SCRATCH "XXXXXX", folder.text);
    if (!mkdtemp(scratch.text))
        return failure_errno("%s", name);
    store->scratch = scratch;
    store->draft = path_of("%s/" SCRATCH "draft", folder.text);
    return 0;
}

int store_open(struct store *store, const char *folder, const char *name)
{
    store->lasting = folder != NULL;
    if ((folder ? open_lasting(store, path_of("%s", folder), name) : open_temporary(store)) < 0)
        return -1;
    output_set_fleeting(store->scratch.text);
    return 0;
}

int store_keep(struct store *store, uint64_t round)
{
    struct path old = store->saved,
                saved = path_of("%s/" SAVED "%" PRIu64, store->folder.text, round);
    if (rename(store->draft.text, saved.text) < 0)
        return failure_errno("%s", saved.text);
    store->saved = saved;
    store->saved_round = round;
    store->saved_by_version1 = false;
    sync_folder_of(saved.text);
    folder_remove(old.text);
    return 0;
}

/* It leaves its place whole, so that a kill cannot leave a part of it there. */
void store_forget(struct store *store)
{
    struct path aside = path_of("%s/" SCRATCH "forgotten", store->folder.text);
    if (store->saved_round && rename(store->saved.text, aside.text) == 0)
        folder_remove(aside.text);
    store->saved = (struct path){""};
    store->saved_round = 0;
    store->saved_by_version1 = false;
}

void store_blame(const struct store *store)
{
    const char *message = error_message(), *folder = store->folder.text;
    const char *cause =
        *folder && starts_with(message, folder) ? strstr(message + strlen(folder), ": ") : NULL;
    if (cause)
        error_record(error_status(), "%s", path_of("%s%s", store->name.text, cause).text);
}

void store_close(struct store *store, bool finished)
{
    folder_remove(store->scratch.text);
    folder_remove(store->draft.text);
    /* One without a state has nothing to resume, and would only be in the way. */
    if (finished || !store->saved_round)
        folder_remove(store->folder.text);
    if (store->lock > 0)
        close(store->lock);
    store->lock = 0;
}
