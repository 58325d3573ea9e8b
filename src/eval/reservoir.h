/*
 * A bounded random sample of the rows that pass through an inference, with their answers.
 *
 * A sample owns its rows and its schema. One that is all zeros may be freed.
 */
#ifndef EVAL_RESERVOIR_H
#define EVAL_RESERVOIR_H

#include "eval/inference.h"

struct reservoir {
    struct schema schema; /* of the data */
    size_t count, most, width;
    uint64_t seed, offered;
    double *values, *targets; /* doubles, since a later stream may be of a wider type */
    int32_t *columns;         /* each row's class, in the model's numbering */
    size_t value_capacity, target_capacity, column_capacity;
};

/* For data whose rows stand alone. Free the sample even on failure. */
int reservoir_create(struct reservoir *sample, const struct schema *schema, size_t most,
                     uint64_t seed);
/* Every row that is offered has the same chance. Offer each as soon as it has been predicted. */
int reservoir_offer(struct reservoir *sample, const struct reader *reader,
                    const struct prediction *row);
void reservoir_free(struct reservoir *sample);

#endif
