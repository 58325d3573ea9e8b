/*
 * nn-hat: the error variance of each of several sources, from their differences alone.
 *
 * The options and outputs are borrowed.
 */
#ifndef HAT_HAT_H
#define HAT_HAT_H

#include "base/output.h"
#include "hat/backend.h"
#include "hat/bootstrap.h"
#include "hat/sources.h"
#include "hat/taus.h"

enum statistic {
    STATISTIC_POOLED, /* a table: every element of every row is a sample */
    STATISTIC_MAP,    /* a data set: a variance for each element */
    STATISTIC_ALLAN,  /* a table: the overlapping Allan variance at each tau */
};

struct hat_options {
    const struct hat_backend_table *backend;
    size_t threads;
    struct source_options sources; /* but for its last two fields, which follow from the rest */
    enum statistic statistic;
    enum method method;
    struct bootstrap_options bootstrap;
    struct taus taus;
    bool frequency; /* the rows are frequencies, not phases */
};

/* `counts` may be NULL, and is for a map. */
int hat_run(const struct hat_options *options, struct output *output, struct output *counts);

#endif
