/*
 * The driver's ends of the named pipes to workers that last: one down to them all, and one up from
 * each. They are stdio streams that fail rather than wait for ever, and then say who is to blame.
 *
 * Links start as all zeros, and own their streams. They must stay where they are while open.
 * Threads may read a link each: the first to meet trouble reports it, and the others then fail too.
 */
#ifndef DIST_LINKS_H
#define DIST_LINKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

enum trouble { TROUBLE_NONE, TROUBLE_HANGUP, TROUBLE_SILENCE };
#define NO_SHARD ((size_t)-1)
#define UP_LINK_NAME "the trainer's output"

struct link {
    struct links *links;
    int descriptor;
    FILE *stream;
};

struct links {
    struct link down, *up;
    size_t count;
    int runner;        /* its answers: it has none to give, unless it is ending */
    double patience;   /* in seconds without a byte */
    atomic_bool heard; /* from any worker, since the owner last cleared it */
    _Atomic enum trouble trouble;
    size_t culprit; /* a shard, or NO_SHARD */
};

/* Makes the pipes `down`, `0.up`, `1.up` and so on in `folder`. Close them even on failure. */
int links_open(struct links *links, const char *folder, size_t count, int runner);
void links_close(struct links *links);

#endif
