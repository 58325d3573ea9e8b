/*
 * Converting a corpus on threads, with the output in the order of the input.
 *
 * Files go round a ring of slots. Any thread prepares the next file for which a slot is free, and
 * whichever finds the oldest slot ready delivers it. So memory is bounded by the ring, and one
 * long file holds the other threads up only once they have filled it.
 */
#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/input.h"
#include "base/pool.h"
#include "base/progress.h"
#include "prep/corpus.h"

enum { SLOTS_PER_THREAD = 3 };

/* A failure, on its way from the thread that met it to the one that reports it. */
struct outcome {
    enum status status;
    char message[ERROR_SIZE];
};

struct slot {
    void *workspace;
    bool ready;
    struct outcome outcome;
};

struct ring {
    const struct corpus *corpus;
    const struct converter *converter;
    bool skip_bad;
    struct slot *slots;
    size_t size;

    pthread_mutex_t lock;
    pthread_cond_t advanced;
    size_t taken, delivered;
    bool delivering, stopped;

    /* These belong to whichever thread is delivering. */
    size_t skipped;
    struct progress progress;
    struct outcome outcome;
};

static void keep_outcome(struct outcome *outcome, int result)
{
    outcome->status = result < 0 ? error_status() : STATUS_OK;
    if (result < 0)
        snprintf(outcome->message, sizeof outcome->message, "%s", error_message());
}

static int raise_outcome(const struct outcome *outcome)
{
    return outcome->status ? failure_as(outcome->status, "%s", outcome->message) : 0;
}

static int deliver(struct ring *ring, size_t place)
{
    const struct corpus_file *file = &ring->corpus->files[place];
    struct slot *slot = &ring->slots[place % ring->size];
    if (slot->outcome.status == STATUS_FAILURE && ring->skip_bad) {
        warning("%s: skipped: %s", input_name(file->path), slot->outcome.message);
        ring->skipped++;
    } else if (raise_outcome(&slot->outcome) < 0 ||
               ring->converter->deliver(ring->converter->context, file, slot->workspace) < 0) {
        return failure_in("%s", input_name(file->path));
    }
    progress_update(&ring->progress, place + 1, "");
    return 0;
}

/* This and the next are called with the lock held, and let go of it while they work. */
static void deliver_oldest(struct ring *ring)
{
    size_t place = ring->delivered;
    ring->delivering = true;
    pthread_mutex_unlock(&ring->lock);
    keep_outcome(&ring->outcome, deliver(ring, place));
    pthread_mutex_lock(&ring->lock);
    ring->delivering = ring->slots[place % ring->size].ready = false;
    ring->stopped = ++ring->delivered == ring->corpus->count || ring->outcome.status;
    pthread_cond_broadcast(&ring->advanced);
}

static void prepare_next(struct ring *ring)
{
    const struct converter *converter = ring->converter;
    const struct corpus_file *file = &ring->corpus->files[ring->taken];
    struct slot *slot = &ring->slots[ring->taken++ % ring->size];
    pthread_mutex_unlock(&ring->lock);
    keep_outcome(&slot->outcome, converter->prepare(converter->context, file, slot->workspace));
    pthread_mutex_lock(&ring->lock);
    slot->ready = true;
}

static void work(void *context, size_t member)
{
    struct ring *ring = context;
    (void)member;
    pthread_mutex_lock(&ring->lock);
    while (!ring->stopped) {
        if (!ring->delivering && ring->slots[ring->delivered % ring->size].ready)
            deliver_oldest(ring);
        else if (ring->taken < smaller(ring->corpus->count, ring->delivered + ring->size))
            prepare_next(ring);
        else
            pthread_cond_wait(&ring->advanced, &ring->lock);
    }
    pthread_mutex_unlock(&ring->lock);
}

static int turn(struct ring *ring, size_t threads)
{
    struct pool *pool = pool_create(threads);
    if (!pool)
        return -1;
    size_t count = ring->corpus->count;
    progress_start(&ring->progress, "files", 0, count);
    pool_run(pool, work, ring);
    pool_destroy(pool);
    if (raise_outcome(&ring->outcome) < 0)
        return -1;
    if (ring->skipped == count)
        return failure("none of the %zu files could be read", count);
    if (ring->skipped)
        warning("skipped %zu of %zu files", ring->skipped, count);
    return 0;
}

int corpus_convert(const struct corpus *corpus, const struct corpus_options *options,
                   const struct converter *converter)
{
    size_t threads = smaller(options->threads ? options->threads : usable_cores(), corpus->count);
    struct ring ring = {
        .corpus = corpus,
        .converter = converter,
        .skip_bad = options->skip_bad,
        .size = threads > 1 ? threads * SLOTS_PER_THREAD : 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .advanced = PTHREAD_COND_INITIALIZER,
    };
    struct arena arena = {0};
    ring.slots = arena_allocate(&arena, ring.size, sizeof *ring.slots);
    for (size_t i = 0; !arena.failed && i < ring.size; i++)
        ring.slots[i].workspace = arena_allocate(&arena, 1, converter->workspace_size);
    int result = arena.failed ? -1 : turn(&ring, threads);
    for (size_t i = 0; !arena.failed && i < ring.size; i++)
        converter->release(ring.slots[i].workspace);
    arena_free(&arena);
    return result;
}
