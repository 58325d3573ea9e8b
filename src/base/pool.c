#include "base/pool.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/progress.h"

/*
 * Members of a balanced team arrive within microseconds, far sooner than a sleeping thread wakes.
 * So a waiter first spins, then offers its core to whoever else wants it, and only then sleeps.
 */
enum { SPINS = 256, YIELDS = 2048 };

static const double SECONDS_BETWEEN_MOVES = 0.02;

/* The last barrier, from 1, at which a member arrived on one core. A cache line each. */
struct seat {
    atomic_uint barrier;
    char apart[60];
};

struct member {
    struct pool *pool;
    size_t index;
    pthread_t thread;
};

struct pool {
    size_t size;
    atomic_bool sleepy;
    void (*work)(void *context, size_t member); /* NULL tells the members to leave */
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t released;
    struct seat *seats; /* for each core */
    _Atomic double moved_at;
    atomic_size_t arrived, sleepers;
    char apart[64]; /* arrivals must not disturb the line that waiters poll */
    atomic_uint generation;
    struct member members[];
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void await_release(struct pool *pool, unsigned generation)
{
    for (int turn = 0; !pool->sleepy && turn < SPINS + YIELDS; turn++) {
        if (pool->generation != generation)
            return;
        if (turn < SPINS)
            relax();
        else
            sched_yield();
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (pool->generation == generation)
        pthread_cond_wait(&pool->released, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

/*
 * Two members that keep yielding one core to each other never sleep, so the scheduler may leave
 * them there while another core idles. This moves the thread away, and then sets it free again.
 */
static void move_to_a_free_core(struct pool *pool, unsigned barrier)
{
    cpu_set_t allowed, vacant;
    double now = seconds_now();
    if (now < pool->moved_at + SECONDS_BETWEEN_MOVES ||
        sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    pool->moved_at = now;
    vacant = allowed;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && barrier - pool->seats[core].barrier <= 1)
            CPU_CLR(core, &vacant);
    if (CPU_COUNT(&vacant) > 0 && sched_setaffinity(0, sizeof vacant, &vacant) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

void pool_barrier(struct pool *pool)
{
    if (pool->size == 1)
        return;
    unsigned generation = pool->generation, barrier = generation + 1;
    struct seat *seat = &pool->seats[(unsigned)sched_getcpu() % CPU_SETSIZE];
    if (atomic_exchange_explicit(&seat->barrier, barrier, memory_order_relaxed) == barrier &&
        !pool->sleepy)
        move_to_a_free_core(pool, barrier);
    if (++pool->arrived < pool->size) {
        await_release(pool, generation);
        return;
    }
    pool->arrived = 0;
    pool->generation++;
    if (pool->sleepers) {
        pthread_mutex_lock(&pool->lock);
        pthread_cond_broadcast(&pool->released);
        pthread_mutex_unlock(&pool->lock);
    }
}

static void *serve(void *argument)
{
    struct member *member = argument;
    struct pool *pool = member->pool;
    /* The creator holds the lock until the pool's size is final. */
    pthread_mutex_lock(&pool->lock);
    pthread_mutex_unlock(&pool->lock);
    for (;;) {
        pool_barrier(pool);
        if (!pool->work)
            return NULL;
        pool->work(pool->context, member->index);
        pool_barrier(pool);
    }
}

struct pool *pool_create(size_t size)
{
    if (size == 0)
        size = usable_cores();
    struct pool *pool = allocate(1, sizeof *pool + size * sizeof *pool->members);
    if (!pool || !(pool->seats = allocate(CPU_SETSIZE, sizeof *pool->seats))) {
        free(pool);
        return NULL;
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->released, NULL);

    int cause = 0;
    pthread_mutex_lock(&pool->lock);
    for (pool->size = 1; pool->size < size; pool->size++) {
        struct member *member = &pool->members[pool->size];
        *member = (struct member){.pool = pool, .index = pool->size};
        cause = pthread_create(&member->thread, NULL, serve, member);
        if (cause)
            break;
    }
    pthread_mutex_unlock(&pool->lock);
    if (cause) {
        pool_destroy(pool);
        errno = cause;
        failure_errno("cannot start %zu threads", size);
        return NULL;
    }
    return pool;
}

void pool_let_sleep(struct pool *pool)
{
    pool->sleepy = true;
}

size_t pool_size(const struct pool *pool)
{
    return pool->size;
}

void pool_run(struct pool *pool, void (*work)(void *context, size_t member), void *context)
{
    pool->work = work;
    pool->context = context;
    pool_barrier(pool);
    work(context, 0);
    pool_barrier(pool);
}

struct pair {
    int (*job[2])(void *context);
    void *context;
    int result[2];
    enum status status;
    char message[ERROR_SIZE];
};

static void run_one_of_pair(void *context, size_t member)
{
    struct pair *pair = context;
    pair->result[member] = pair->job[member](pair->context);
    if (member == 1 && pair->result[member] < 0) {
        pair->status = error_status();
        snprintf(pair->message, sizeof pair->message, "%s", error_message());
    }
}

int pool_run_pair(struct pool *pool, int (*first)(void *context), int (*second)(void *context),
                  void *context)
{
    struct pair pair = {{first, second}, .context = context};
    pool_run(pool, run_one_of_pair, &pair);
    if (pair.result[0] >= 0 && pair.result[1] < 0)
        return failure_as(pair.status, "%s", pair.message);
    return pair.result[0];
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pool->work = NULL;
    pool_barrier(pool);
    for (size_t i = 1; i < pool->size; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_cond_destroy(&pool->released);
    pthread_mutex_destroy(&pool->lock);
    free(pool->seats);
    free(pool);
}

struct range share_of(size_t total, size_t grain, size_t part, size_t parts)
{
    size_t grains = divide_up(total, grain);
    size_t first = smaller(grains * part / parts * grain, total);
    size_t end = smaller(grains * (part + 1) / parts * grain, total);
    return (struct range){first, end - first};
}
