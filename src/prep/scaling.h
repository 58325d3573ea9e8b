/*
 * A normalisation, (value - offset) / scale for each feature, and its file of statistics.
 *
 * A scaling owns its arrays. Errors name the file of statistics.
 */
#ifndef PREP_SCALING_H
#define PREP_SCALING_H

#include "base/output.h"
#include "tensor/moments.h"
#include "tensor/schema.h"

enum method { METHOD_STANDARD, METHOD_MINMAX, METHOD_CENTER, METHOD_COUNT };
#define METHOD_CHOICES "standard|minmax|center"

struct scaling {
    enum method method;
    size_t features;
    double *offset, *scale; /* one array, in two halves */
};

const char *method_name(enum method method);
/* By the first word of `text`. */
bool method_parse(const char *text, enum method *method);

int scaling_create(struct scaling *scaling, enum method method, size_t features);
void scaling_fit(struct scaling *scaling, const struct moments *moments);
/* In place, on `count` values, which is a whole number of times the features. */
void scaling_apply(const struct scaling *scaling, double *values, size_t count);
/* Tells apart two scalings that would give different rows. */
uint64_t scaling_hash(const struct scaling *scaling);
void scaling_free(struct scaling *scaling);

/* `schema` describes the rows before scaling. Loading refuses statistics of any other rows. */
int scaling_save(const struct scaling *scaling, const struct schema *schema, struct output *output);
int scaling_load(struct scaling *scaling, const struct schema *schema, const char *path);

#endif
