/*
 * A search whose objective is the last number that a command prints.
 *
 * The command never runs twice with the same values. Every pointer is borrowed for the call.
 */
#ifndef EVOLVE_COMMAND_H
#define EVOLVE_COMMAND_H

#include "evolve/parameters.h"
#include "evolve/search.h"

struct command_objective {
    char *const *words; /* in which {NAME} stands for a parameter's value */
    size_t word_count;
    const struct parameters *parameters;
    bool negated;
    size_t jobs;         /* at a time, which has no effect on the result */
    double timeout;      /* in seconds, or 0 */
    const char *journal; /* a path, or NULL */
};

/* As search_in_step(). Warns of each job that fails, and fails itself if all do. */
int command_search(const struct command_objective *command, const struct search *search,
                   size_t runs, double *points, double *values);

#endif
