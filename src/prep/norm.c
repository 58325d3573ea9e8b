#include "prep/norm.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "prep/spill.h"
#include "tensor/outliers.h"
#include "tensor/reader.h"

/* NORM_KEY lists steps such as "center per-item" and "standard 0123456789abcdef". */
static const char step_separator[] = ", ", per_item_word[] = " per-item";

struct norm {
    struct job *job;
    struct reader reader;
    enum method method;
    bool per_item;
    const char *like_steps; /* the --like file's, from the one that is due */
    size_t width;

    struct statistics statistics;
    struct moments moments;
    struct row_sample sample;
    double *values;
    size_t capacity;

    /* Runs that wait for their statistics: those of one item, or of all. */
    struct spill held;
    uint64_t held_ranges;
};

/* In the spill, the parts of a range follow this, each padded so that the next is aligned. */
enum part { VALUES, LABELS, TARGETS, NAME, PART_COUNT };
struct held_run {
    struct row_range range;
    size_t sizes[PART_COUNT];
};

static int write_scaled(struct norm *norm, struct row_range range)
{
    size_t count = range.count * norm->width;
    if (RESERVE(norm->values, norm->capacity, count) < 0)
        return -1;
    values_to_doubles(norm->values, range.values, range.type, count);
    statistics_apply(&norm->statistics, norm->values, count);
    size_t features = norm->statistics.features;
    if (values_first_nonfinite(norm->values, DTYPE_F64, count) < count ||
        values_first_nonfinite(norm->statistics.scale, DTYPE_F64, features) < features)
        return failure("the values are too large to be normalised");
    range.type = DTYPE_F64;
    range.values = norm->values;
    return writer_add(&norm->job->writer, &range);
}

static void measure(struct norm *norm, const struct row_range *range)
{
    moments_add(&norm->moments, range->values, range->type,
                range->count * norm->width / norm->moments.features);
    row_sample_add(&norm->sample, range->values, range->type, range->count);
}

static void fit(struct norm *norm)
{
    statistics_fit(&norm->statistics, &norm->moments);
    moments_reset(&norm->moments);
}

static void hold(struct norm *norm, const struct row_range *range)
{
    static const char padding[sizeof(double)];
    const void *parts[PART_COUNT] = {range->values, range->labels, range->targets, range->name};
    struct held_run held = {
        *range,
        {
            [VALUES] = range->count * norm->width * dtype_size(range->type),
            [LABELS] = range->labels ? range->count * sizeof *range->labels : 0,
            [TARGETS] = range->count * norm->reader.schema.target_count * sizeof *range->targets,
            [NAME] = range->name ? strlen(range->name) + 1 : 0,
        }};
    spill_write(&norm->held, &held, sizeof held);
    for (enum part part = 0; part < PART_COUNT; part++) {
        spill_write(&norm->held, parts[part], held.sizes[part]);
        spill_write(&norm->held, padding, -held.sizes[part] % sizeof padding);
    }
    norm->held_ranges++;
    measure(norm, range);
}

static int take_held(struct norm *norm, struct row_range *range)
{
    const struct held_run *header = spill_read(&norm->held, sizeof *header);
    if (!header)
        return -1;
    struct held_run held = *header;
    size_t starts[PART_COUNT + 1] = {0};
    for (enum part part = 0; part < PART_COUNT; part++)
        starts[part + 1] = starts[part] + round_up(held.sizes[part], sizeof(double));
    const char *bytes = spill_read(&norm->held, starts[PART_COUNT]);
    if (!bytes)
        return -1;
    *range = held.range;
    range->values = bytes + starts[VALUES];
    range->labels = (const void *)(bytes + starts[LABELS]);
    range->targets = (const void *)(bytes + starts[TARGETS]);
    range->name = held.sizes[NAME] ? bytes + starts[NAME] : NULL;
    return 0;
}

static int write_held(struct norm *norm)
{
    if (spill_rewind(&norm->held) < 0)
        return -1;
    for (struct row_range range; norm->held_ranges; norm->held_ranges--)
        if (take_held(norm, &range) < 0 || write_scaled(norm, range) < 0)
            return -1;
    spill_clear(&norm->held);
    return 0;
}

static int write_each_image(struct norm *norm, const struct row_range *range)
{
    size_t row_bytes = norm->width * dtype_size(range->type);
    for (size_t i = 0; i < range->count; i++) {
        struct row_range image = *range;
        image.count = 1;
        image.values = (const char *)range->values + i * row_bytes;
        image.labels = range->labels ? range->labels + i : NULL;
        image.targets =
            range->targets ? range->targets + i * norm->reader.schema.target_count : NULL;
        measure(norm, &image);
        fit(norm);
        if (write_scaled(norm, image) < 0)
            return -1;
    }
    return 0;
}

static int take_range(struct norm *norm, const struct row_range *range, bool loaded)
{
    if (loaded)
        return write_scaled(norm, *range);
    if (norm->per_item && !norm->reader.schema.sequences)
        return write_each_image(norm, range);
    hold(norm, range);
    if (!norm->per_item || !range->ends)
        return 0;
    fit(norm);
    return write_held(norm);
}

static int read_all(struct norm *norm, bool loaded)
{
    struct progress progress;
    progress_start(&progress, "rows", 0, 0);
    struct row_range range;
    int found;
    while ((found = reader_next(&norm->reader, &range)) > 0) {
        if (take_range(norm, &range, loaded) < 0)
            return failure_in("%s", norm->reader.name);
        progress_update(&progress, norm->reader.rows, "");
    }
    return found;
}

static int begin(struct norm *norm)
{
    struct job *job = norm->job;
    char step[64];
    const char *method = method_name(norm->statistics.method);
    if (norm->per_item)
        snprintf(step, sizeof step, "%s%s", method, per_item_word);
    else
        snprintf(step, sizeof step, "%s %016" PRIx64, method, statistics_hash(&norm->statistics));
    if (norm->like_steps && !starts_with(norm->like_steps, step))
        return failure("the setting 'norm' is %s here, but %s in %s", step, norm->like_steps,
                       job->like_name);

    if (schema_copy(&job->schema, &norm->reader.schema) < 0)
        return -1;
    job->schema.type = job->schema.type == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
    const char *earlier = meta_get(&norm->reader.schema.settings, NORM_KEY);
    meta_set(&job->schema.settings, NORM_KEY, "%s%s%s", earlier ? earlier : "",
             earlier ? step_separator : "", step);
    return job_begin_with(job, &norm->reader.classes);
}

/* Takes the method from the first of the --like file's steps that the data has not been through. */
static int follow_like(struct norm *norm, const struct norm_options *options)
{
    const char *steps = job_like_setting(norm->job, NORM_KEY), *name = norm->job->like_name;
    const char *done = meta_get(&norm->reader.schema.settings, NORM_KEY);
    if (steps && done)
        steps = starts_with(steps, done) && starts_with(steps + strlen(done), step_separator)
                    ? steps + strlen(done) + strlen(step_separator)
                    : NULL;
    enum method method;
    if (!steps || !method_parse(steps, &method))
        return failure("%s: nn-prep norm did not make its rows from rows like these", name);
    bool per_item = starts_with(steps + strlen(method_name(method)), per_item_word);
    if (!per_item && !options->load)
        return failure(
            "%s: was normalised over a whole data set; give those statistics with --load", name);
    norm->like_steps = steps;
    norm->per_item |= per_item && !options->load;
    if (!options->method_given)
        norm->method = method;
    return 0;
}

static int by_loaded_statistics(struct norm *norm, const char *path)
{
    if (statistics_load(&norm->statistics, &norm->reader.schema, path) < 0 || begin(norm) < 0)
        return -1;
    return read_all(norm, true);
}

static int by_each_item(struct norm *norm)
{
    if (!norm->reader.schema.sequences && norm->moments.features == norm->width)
        return failure("%s: --per-item needs recordings or images; it would make these rows all 0",
                       norm->reader.name);
    return begin(norm) < 0 ? -1 : read_all(norm, false);
}

static int by_all_rows(struct norm *norm, struct output *save)
{
    if (sample_for_outliers(&norm->sample, &norm->reader.schema) < 0 || read_all(norm, false) < 0)
        return -1;
    if (norm->reader.rows == 0)
        return failure("%s: has no rows to take statistics of", norm->reader.name);
    warn_of_outliers(&norm->sample, &norm->moments, &norm->reader.schema, norm->reader.name);
    fit(norm);
    if (begin(norm) < 0 || write_held(norm) < 0)
        return -1;
    return save ? statistics_save(&norm->statistics, &norm->reader.schema, save) : 0;
}

static int normalise(struct norm *norm, const struct norm_options *options)
{
    struct reader *reader = &norm->reader;
    if (reader_open(reader, options->paths, options->path_count, SOURCE_ONCE) < 0 ||
        (norm->job->like && follow_like(norm, options) < 0))
        return -1;
    if (reader->schema.typed)
        return failure(
            "%s: is typed data, which the model scales itself; leave out nn-prep norm, or --typed",
            reader->name);
    reader->finite_only = true;
    norm->width = shape_size(&reader->schema.shape);
    if (options->load)
        return by_loaded_statistics(norm, options->load);

    size_t features = moments_features_of(&reader->schema.shape);
    if (moments_create(&norm->moments, features) < 0 ||
        statistics_create(&norm->statistics, norm->method, features) < 0)
        return -1;
    return norm->per_item ? by_each_item(norm) : by_all_rows(norm, options->save);
}

int prep_norm(struct job *job, const struct norm_options *options)
{
    struct norm norm = {job, .method = options->method, .per_item = options->per_item};
    /* The writer borrows the reader's classes, and so must finish first. */
    int result = job_finish(job, normalise(&norm, options));
    reader_close(&norm.reader);
    statistics_free(&norm.statistics);
    moments_free(&norm.moments);
    row_sample_free(&norm.sample);
    spill_free(&norm.held);
    free(norm.values);
    return result;
}
