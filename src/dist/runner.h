/*
 * The program that reaches the hosts and runs the workers, and the lines that pass between it and
 * the driver. nn-run-shards(1) has the protocol.
 *
 * A runner starts as all zeros. It owns its process and its two pipes.
 */
#ifndef DIST_RUNNER_H
#define DIST_RUNNER_H

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct runner {
    const char *name;
    pid_t process;
    int requests;
    FILE *answers;
    /* Of the last answer: its first word, and the rest. */
    char word[ERROR_SIZE];
    const char *detail;
};

/* `words` is the program and its arguments, a line each. It is taken apart, and borrowed. */
int runner_start(struct runner *runner, char *words);
/* A runner that has gone shows when its answer is awaited. */
void runner_tell(struct runner *runner, const char *format, ...) PRINTF_LIKE(2);
/* Waits for an answer. Where the runner has failed and said why, the failure has no text. */
int runner_hear(struct runner *runner);
/* Waits until it has cleared its hosts, and gives its wait status. Safe in a signal handler. */
int runner_end(struct runner *runner);

#endif
