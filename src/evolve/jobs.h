/*
 * Commands that run side by side, each in a process group of its own, and the number each prints.
 *
 * No job outlives this process, however that ends: a guard process waits for it, and then stops the
 * groups that are left. The caller must have one thread, and no other use for SIGCHLD. It owns what
 * jobs_create() returns; arguments are borrowed only while a job is being started.
 */
#ifndef EVOLVE_JOBS_H
#define EVOLVE_JOBS_H

#include <stdbool.h>
#include <stddef.h>

enum { MOST_JOBS = 1000 };

struct jobs;

struct outcome {
    size_t tag;
    double value;    /* finite, unless the job failed */
    char cause[128]; /* why it did, or "" */
};

/* For `size` jobs at a time. A timeout of 0 is none. */
struct jobs *jobs_create(size_t size, double timeout);
/* Kills those that are running. */
void jobs_destroy(struct jobs *jobs);

size_t jobs_running(const struct jobs *jobs);
bool jobs_have_room(const struct jobs *jobs);
/* Fails if the program cannot be started at all. `tag` comes back in the job's outcome. */
int jobs_start(struct jobs *jobs, char *const *arguments, size_t tag);
/* Until one of those that are running has ended. */
int jobs_wait(struct jobs *jobs, struct outcome *outcome);

#endif
