/*
 * A process that waits for this one to end, even by SIGKILL, and then stops its process groups.
 *
 * Jobs have groups of their own so that a timeout reaches all they started, and so Ctrl-C does not
 * reach them. A guard starts as all zeros, and owns `groups` until guard_dismiss().
 */
#ifndef EVOLVE_GUARD_H
#define EVOLVE_GUARD_H

#include <sys/types.h>

/* From SIGTERM to SIGKILL. */
enum { GRACE_SECONDS = 2 };

struct guard {
    volatile pid_t *groups; /* shared with the guard: the caller writes a group here, or 0 */
    size_t count;
    pid_t process;
    int lifeline;
};

int guard_start(struct guard *guard, size_t count);
void guard_dismiss(struct guard *guard);

/* SIGTERM, in a way that a stopped process also gets. */
void group_ask_to_end(pid_t group);

#endif
