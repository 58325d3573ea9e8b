/*
 * The folder that a run on shards works in: the user's, which outlasts the process, or a temporary
 * one. It holds the last state that was saved, and this process's scratch space.
 *
 * A store starts as all zeros, and owns its lock. Errors in it give its paths, until store_blame().
 */
#ifndef DIST_STORE_H
#define DIST_STORE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct path {
    char text[PATH_MAX];
};

struct store {
    struct path name;            /* for messages */
    struct path folder, scratch; /* files in the latter are not synced */
    struct path draft;           /* of the next state */
    bool lasting;
    int lock;
    /* The last state: after how many rounds, and where. Both are empty where there is none. */
    uint64_t saved_round;
    struct path saved;
    bool saved_by_version1;
};

struct path path_of(const char *format, ...) PRINTF_LIKE(1);
/* Makes it, or empties it. */
int folder_renew(const char *path);
/* Safe in a signal handler. */
void folder_remove(const char *path);

/* A `folder` of NULL is a temporary one. It refuses a folder that another run is using. */
int store_open(struct store *store, const char *folder, const char *name);
/* The draft takes the place of the last state. */
int store_keep(struct store *store, uint64_t round);
void store_forget(struct store *store);
/* If the last failure was of a file in the store, it now has the store's name, and the cause. */
void store_blame(const struct store *store);
/* Leaves only a lasting state to resume from, and not that once `finished`. Safe in a handler. */
void store_close(struct store *store, bool finished);

#endif
