/* A variance for each element of each source, as a data set with a row for each source. */
#include "hat/report.h"
#include "tensor/writer.h"

/* The arrays are results by elements. */
struct map {
    double *variances;
    double *samples; /* NULL unless they are wanted */
    size_t negatives, undefined;
    double gaps; /* over all pairs and elements */
};

static int read_all(struct study *study)
{
    const struct sources *sources = &study->sources;
    int found;
    while ((found = study_next_block(study, LEAST_SAMPLES)) > 0) {
        struct row_block block = {sources->values, sources->stride, sources->block_rows};
        if (study->options->backend->add_rows(study->backend, &block) < 0)
            return -1;
    }
    return found;
}

static void estimate_element(struct map *map, struct study *study, const struct spread *spreads,
                             size_t element)
{
    const struct estimator *estimator = &study->estimator;
    size_t elements = study->sources.elements;
    for (size_t i = 0, at = element; i < estimator->pair_count; i++, at += elements) {
        study->pair_counts[i] = spreads[at].count;
        study->pair_variances[i] = sample_variance(spreads[at]);
        map->gaps += (double)study->sources.rows - spreads[at].count;
    }
    estimate_variances(estimator, study->pair_variances, study->variances);
    for (size_t i = 0, at = element; i < estimator->results.count; i++, at += elements) {
        map->variances[at] = study->variances[i];
        map->negatives += study->variances[i] < 0;
        map->undefined += isnan(study->variances[i]) != 0;
        if (map->samples)
            map->samples[at] = fewest_samples(estimator, study->pair_counts, i);
    }
}

static int write_rows(struct output *output, const struct study *study, const char *feature,
                      const double *values)
{
    const struct names *results = &study->estimator.results;
    struct schema schema = {.type = DTYPE_F64, .shape = study->sources.shape};
    struct writer writer = {0};
    meta_set(&schema.settings, "feature.feature", "%s", feature);
    int result = meta_copy(&schema.settings, &study->sources.streams->reader.schema.settings,
                           "feature.column.");
    if (result == 0)
        result = writer_open(&writer, output, &schema, NULL, NULL);
    for (size_t i = 0; result == 0 && i < results->count; i++) {
        struct row_range range = {1, DTYPE_F64, values + i * study->sources.elements,
                                  .name = results->name[i]};
        result = writer_add(&writer, &range);
    }
    schema_free(&schema);
    return writer_finish(&writer, result);
}

int write_map(struct study *study, struct output *output, struct output *counts)
{
    size_t elements = study->sources.elements, size = study->estimator.results.count * elements;
    struct map map = {.variances = arena_allocate(&study->arena, size, sizeof(double))};
    if (counts)
        map.samples = arena_allocate(&study->arena, size, sizeof(double));
    const struct spread *spreads;
    if (study->arena.failed || read_all(study) < 0 ||
        !(spreads = study->options->backend->get_spreads(study->backend)))
        return -1;
    for (size_t element = 0; element < elements; element++)
        estimate_element(&map, study, spreads, element);
    if (map.undefined == size)
        return failure("no element has an estimate: each needs %d rows without gaps%s",
                       LEAST_SAMPLES,
                       study->options->method == METHOD_COLLOCATION ? ", that vary together" : "");
    if ((counts && write_rows(counts, study, "samples", map.samples) < 0) ||
        write_rows(output, study, "variance", map.variances) < 0)
        return -1;

    if (map.gaps > 0 && !counts)
        warning("left out %.0f of %.0f differences for their gaps; --counts shows where", map.gaps,
                (double)study->sources.rows * (double)(study->estimator.pair_count * elements));
    if (map.undefined)
        warning("%zu of %zu estimates cannot be made from their samples, and are NaN",
                map.undefined, size);
    warn_of_negatives(map.negatives, size);
    return 0;
}
