/*
 * A team of persistent threads that all run one function, meeting at barriers.
 *
 * The thread that calls pool_run() is member 0, so a pool of one starts no thread. The creator
 * owns the pool.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <stddef.h>

enum { MOST_THREADS = 1024 };

struct pool;

struct range {
    size_t first, count;
};

/* The cores that this process may use: its affinity mask, and its control groups' quotas. */
size_t usable_cores(void);

/* A size of 0 means usable_cores(). */
struct pool *pool_create(size_t size);
/* For members that wait long, among others who want the cores: they will sleep at once. */
void pool_let_sleep(struct pool *pool);
size_t pool_size(const struct pool *pool);
/* Returns when every member has returned from `work`. */
void pool_run(struct pool *pool, void (*work)(void *context, size_t member), void *context);
/* Inside `work`: waits for all members, whose writes are then visible to each other. */
void pool_barrier(struct pool *pool);
/* On a pool of two: runs both at once, `first` on this thread, and fails as either of them did. */
int pool_run_pair(struct pool *pool, int (*first)(void *context), int (*second)(void *context),
                  void *context);
void pool_destroy(struct pool *pool);

/* Part `part` of `total` things cut evenly into `parts`, at multiples of `grain`. */
struct range share_of(size_t total, size_t grain, size_t part, size_t parts);

#endif
