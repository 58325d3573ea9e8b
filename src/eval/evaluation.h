/*
 * One model's evaluation, from the data's files to the figures.
 *
 * The caller sets the first group of fields, loads the model, and zeros the rest. The evaluation
 * then owns the model, the tally and the figures.
 */
#ifndef EVAL_EVALUATION_H
#define EVAL_EVALUATION_H

#include "eval/figures.h"

struct evaluation {
    const struct backend_table *table;
    struct inference_settings settings;
    bool per_class, per_target, per_item, keeps_confusion, needs_curves;
    const char *positive; /* of two classes; NULL for the second */
    struct figure_request request;
    struct importance *importance; /* or NULL; with only its settings, and freed with the rest */

    struct model model;
    struct tally tally;
    struct figures figures;
};

/* Finds what is wrong with the settings before any data is read. `path` is the model's. */
int evaluation_prepare(struct evaluation *run, const char *path);
int evaluation_measure(struct evaluation *run, char *const *paths, size_t count);
/* Even after a failure. */
void evaluation_free(struct evaluation *run);

#endif
