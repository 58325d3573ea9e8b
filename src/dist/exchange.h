/*
 * The two ways to train a round. By *updates*, workers last for the run, and send their changes in
 * a few bits a weight. By *models*, they are started for each round, and whole models go by files.
 *
 * Either keeps in a state's folder `base.nnt`, the model that the workers have, with the outer
 * momentum. An exchange owns the driver's `exchange_state`, from begin() until end().
 */
#ifndef DIST_EXCHANGE_H
#define DIST_EXCHANGE_H

#include "dist/driver.h"
#include "dist/message.h"

/* Beside 0 and -1: a worker was lost, and the rounds since the last saved state with it. */
enum { ROUND_LOST = 1 };

struct exchange {
    /* From the state in driver->from. */
    int (*begin)(struct driver *driver);
    /* Has the next round trained, and merges it into the run's model. Sums the workers' reports. */
    int (*gather)(struct driver *driver, struct report *sum);
    /* Gives the workers the run's model, and saves its part of a state in any `draft`. */
    int (*scatter)(struct driver *driver, const char *draft);
    void (*end)(struct driver *driver);
};

extern const struct exchange exchange_of_updates, exchange_of_models;

/* The round that is being trained. */
static inline struct fraction driver_round(const struct driver *driver)
{
    return (struct fraction){(uint64_t)driver->standing.round + 1, driver->rounds};
}

static inline void report_add(struct report *sum, const struct report *report)
{
    sum->rows += report->rows;
    sum->loss += report->loss;
    sum->correct += report->correct;
    sum->rate = report->rows > 0 ? report->rate : sum->rate;
    sum->steps = report->steps > sum->steps ? report->steps : sum->steps;
    sum->training_seconds += report->training_seconds;
    sum->waiting_seconds += report->waiting_seconds;
}

#endif
