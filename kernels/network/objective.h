/*
 * What a row's outputs should have been.
 *
 * After a softmax the loss is the cross-entropy. Otherwise it is the mean squared error, against
 * the row's targets or else against its label as a row of zeros with a single one.
 */
#ifndef NETWORK_OBJECTIVE_H
#define NETWORK_OBJECTIVE_H

#include "kernels/network/step.h"

struct objective {
    uint32_t outputs, softmax;
    float smoothing;
    const float *class_weights; /* or NULL */
};

struct target {
    const float *values; /* or NULL */
    int32_t label;
    float weight;    /* 0 for a row that has no answer */
    float own, rest; /* what the label's column should hold, and every other column */
};

/* Smoothing and class weights shape the training, and have no part in judging it. */
SHARED struct target target_of(const struct objective *objective, const struct step *step,
                               int32_t label, const float *targets)
{
    float smoothing = step->training ? objective->smoothing : 0;
    float rest = smoothing / (float)objective->outputs;
    struct target target = {targets, label, (float)(targets || label >= 0), 1 - smoothing + rest,
                            rest};
    if (step->training && objective->class_weights && label >= 0)
        target.weight = objective->class_weights[label];
    return target;
}

SHARED float target_at(struct target target, int32_t column)
{
    return target.values            ? target.values[column]
           : column == target.label ? target.own
                                    : target.rest;
}

#endif
