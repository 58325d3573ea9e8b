/*
 * Takes in the workers' updates, a few at a time, since the workers wait until it is done. A thread
 * reads and checks each; then every thread adds all of them to its part of the sum. They are added
 * in the order of the shards, so the sum does not depend on how many threads there are.
 *
 * An intake starts as all zeros. It owns its threads; its arrays are in the arena of its model.
 */
#ifndef DIST_INTAKE_H
#define DIST_INTAKE_H

#include "base/pool.h"
#include "dist/links.h"
#include "dist/message.h"

enum { MOST_AT_ONCE = 8 };

struct arrival {
    struct report report;
    struct delta delta;
    double seconds;         /* from its first byte to its last */
    char fault[ERROR_SIZE]; /* why it could not be read, or "" */
};

struct intake {
    struct pool *pool;
    struct arrival arrivals[MOST_AT_ONCE];
    size_t count;
    float *sum; /* of the updates, each times its rows; laid out as the weights */
};

int intake_create(struct intake *intake, struct model *model, size_t shards, enum code_width width);
void intake_destroy(struct intake *intake);

/* Replaces the arrivals by those of shard `first` and of as many after it as there are threads. */
void intake_read(struct intake *intake, const struct links *links, size_t first, uint64_t round);
void intake_add(struct intake *intake);

#endif
