/*
 * Hidden files beside a target: the drafts that will replace it, and its lock.
 *
 * A process holds flock(2) on each of its own. So one that nobody holds was left by a kill, and
 * the next process to want its name removes it. Failures set errno, and record nothing.
 *
 * A hidden file starts as all zeros. It owns its name, and its descriptor is the caller's to close,
 * after hidden_release().
 */
#ifndef BASE_HIDDEN_H
#define BASE_HIDDEN_H

struct hidden {
    int descriptor;
    char *path; /* NULL while it has no name */
};

/*
 * Opens a draft for writing. Where the file system allows, it has no name, and no kill leaves it.
 */
int hidden_draft(struct hidden *draft, const char *target);
/* Renames the draft to `target`. */
int hidden_publish(struct hidden *draft, const char *target);
/* Fails with EEXIST while another process has the target's lock. */
int hidden_lock(struct hidden *lock, const char *target);
/* Removes the file, unless it was published. */
void hidden_release(struct hidden *hidden);

/* Removes all that this process has. Safe in a signal handler. */
void hidden_remove_all(void);

#endif
