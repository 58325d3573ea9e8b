/*
 * nn-prep idx and nn-prep npy: an array of rows, and one of their answers. Paths are borrowed.
 */
#ifndef PREP_ARRAY_ARRAYS_H
#define PREP_ARRAY_ARRAYS_H

#include "prep/array/array.h"
#include "prep/job.h"

enum array_answers { ARRAY_BY_TYPE, ARRAY_LABELS, ARRAY_TARGETS };
#define ARRAY_ANSWER_CHOICES "auto|labels|targets"

struct array_options {
    enum array_format format;
    const char *rows;
    const char *answers; /* or NULL */
    int answer_kind;
    int keeps_missing; /* NaN may stand in the rows, though never in the answers */
};

int prep_arrays(struct job *job, const struct array_options *options);

#endif
