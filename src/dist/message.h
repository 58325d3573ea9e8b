/*
 * What is said once a round: a worker's *update*, and the driver's *merge* of them all. Each is a
 * stream that has some figures and a delta. Nothing here allocates.
 */
#ifndef DIST_MESSAGE_H
#define DIST_MESSAGE_H

#include "dist/delta.h"

/* What a worker did in a round. In doubles, as they are sent. */
struct report {
    double rows, loss, correct; /* sums */
    double rate, steps;         /* as the round ended */
    double training_seconds, waiting_seconds;
};

/* What the driver asks of every worker after it. */
struct orders {
    double halvings; /* of newbob's rate */
    double save;     /* unless 0, it is to send a checkpoint */
};

/* Each writer flushes its output. Each reader refuses another round's message. */
int update_write(struct output *output, uint64_t round, const struct report *report,
                 const struct delta *delta);
int update_read(struct source *source, uint64_t round, struct report *report, struct delta *delta);
int merge_write(struct output *output, uint64_t round, const struct orders *orders,
                const struct delta *delta);
int merge_read(struct source *source, uint64_t round, struct orders *orders, struct delta *delta);

#endif
