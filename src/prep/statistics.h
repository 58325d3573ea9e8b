/*
 * What normalises a data set, as (value - offset) / scale for each feature, and its file.
 *
 * Statistics own their arrays. Errors name their file.
 */
#ifndef PREP_STATISTICS_H
#define PREP_STATISTICS_H

#include "base/output.h"
#include "tensor/moments.h"
#include "tensor/schema.h"

enum method { METHOD_STANDARD, METHOD_MINMAX, METHOD_CENTER, METHOD_COUNT };
#define METHOD_CHOICES "standard|minmax|center"

struct statistics {
    enum method method;
    size_t features;
    double *offset, *scale; /* one array, in two halves */
};

const char *method_name(enum method method);
/* By the first word of `text`. */
bool method_parse(const char *text, enum method *method);

int statistics_create(struct statistics *statistics, enum method method, size_t features);
void statistics_fit(struct statistics *statistics, const struct moments *moments);
/* In place, on `count` values, which is a whole number of times the features. */
void statistics_apply(const struct statistics *statistics, double *values, size_t count);
/* Tells apart two that would give different rows. */
uint64_t statistics_hash(const struct statistics *statistics);
void statistics_free(struct statistics *statistics);

/* `schema` describes the rows before scaling. Loading refuses statistics of any other rows. */
int statistics_save(const struct statistics *statistics, const struct schema *schema,
                    struct output *output);
int statistics_load(struct statistics *statistics, const struct schema *schema, const char *path);

#endif
