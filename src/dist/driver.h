/*
 * A run on shards. The driver is a trainer that takes no steps: it has the merged model, and logs,
 * validates, averages and stops early by the trainer's own code. Its rounds come from an
 * *exchange*.
 *
 * Every round is a function of the state before it. So there is one answer to a lost worker, a
 * killed driver and a merge that diverged: all go back to a saved state, and on from there.
 *
 * The caller fills in `run` as training_read() takes it, and `asked`. Close it even on failure.
 */
#ifndef DIST_DRIVER_H
#define DIST_DRIVER_H

#include "dist/delta.h"
#include "dist/runner.h"
#include "dist/store.h"
#include "train/run.h"

enum exchange_kind { EXCHANGE_UPDATES, EXCHANGE_MODELS };
#define EXCHANGE_CHOICES "updates|models"

/* What a user asks beyond a trainer's settings. Text is borrowed. */
struct sharding {
    size_t shards, rounds, timeout, threads; /* 0 for the default */
    double momentum;
    bool momentum_given;
    int exchange, width;
    struct option_list logins;
    const char *trainer, *runner, *work;
    option_set trainer_options; /* those of the command's that a trainer has too */
};

/* How far the run has come, besides what a trainer's checkpoint has. In doubles, as it is saved. */
struct standing {
    double round, momentum;
    double exchange, precision;    /* which a resumed run keeps */
    double recent_loss, best_loss; /* a row's, smoothed over rounds */
    double rate, training_seconds, waiting_seconds, sending_seconds; /* for the log's next row */
};

struct driver {
    struct training run;
    struct sharding asked;

    struct store store;
    struct runner runner;
    char *command; /* the runner's */
    struct path shard_prefix;
    char **shard_paths;
    uint64_t shard_rows;   /* of the first */
    struct settings given; /* by the user and the model, before any default for shards */

    /* See defaults.h. */
    uint64_t rounds;
    double momentum;
    bool deflates; /* see outer.h */
    option_set worker_options;

    const struct exchange *exchange;
    void *exchange_state;
    struct standing standing;
    struct path from;    /* the folder of the state that the rounds go on from */
    uint64_t lost_round; /* the last in which a worker was lost */
    unsigned starts;     /* of workers that last */
    double patience;     /* the least, in seconds, once a default limit has been passed */
    bool warned_of_link;
};

static inline bool driver_ends_epoch(const struct driver *driver, uint64_t round)
{
    uint64_t epochs = driver->run.settings->epochs;
    return part_of(epochs, round, driver->rounds) > part_of(epochs, round - 1, driver->rounds);
}

/* Leaves the result in driver->run.model. */
int driver_run(struct driver *driver);
/* Clears the hosts and the store. Safe in a signal handler, and may be called again. */
void driver_clear(struct driver *driver, bool finished);
void driver_close(struct driver *driver);

#endif
