#include "prep/statistics.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "tensor/sink.h"
#include "tensor/source.h"

static const char *const method_names[METHOD_COUNT] = {"standard", "minmax", "center"};

const char *method_name(enum method method)
{
    return method_names[method];
}

bool method_parse(const char *text, enum method *method)
{
    size_t length = strcspn(text, " ");
    for (*method = 0; *method < METHOD_COUNT; ++*method)
        if (strlen(method_names[*method]) == length && starts_with(text, method_names[*method]))
            return true;
    return false;
}

int statistics_create(struct statistics *statistics, enum method method, size_t features)
{
    double *both = allocate(2 * features, sizeof *both);
    *statistics = (struct statistics){method, features, both, both ? both + features : NULL};
    return both ? 0 : -1;
}

void statistics_fit(struct statistics *statistics, const struct moments *moments)
{
    for (size_t i = 0; i < statistics->features; i++) {
        double range = moments->most[i] - moments->least[i];
        statistics->offset[i] =
            statistics->method == METHOD_MINMAX ? moments->least[i] : moments->mean[i];
        statistics->scale[i] = statistics->method == METHOD_STANDARD ? moments_scale(moments, i)
                               : statistics->method == METHOD_MINMAX && range > 0 ? range
                                                                                  : 1;
    }
}

void statistics_apply(const struct statistics *statistics, double *values, size_t count)
{
    for (double *end = values + count; values < end; values += statistics->features)
        for (size_t i = 0; i < statistics->features; i++)
            values[i] = (values[i] - statistics->offset[i]) / statistics->scale[i];
}

uint64_t statistics_hash(const struct statistics *statistics)
{
    return hash_bytes(0, statistics->offset, 2 * statistics->features * sizeof(double));
}

void statistics_free(struct statistics *statistics)
{
    free(statistics->offset);
    *statistics = (struct statistics){0};
}

int statistics_save(const struct statistics *statistics, const struct schema *schema,
                    struct output *output)
{
    struct meta meta = {0};
    meta_set(&meta, "kind", "statistics");
    meta_set(&meta, "method", "%s", method_name(statistics->method));
    schema_format(schema, &meta);
    struct sink sink;
    int result = sink_begin(&sink, output, &meta);
    meta_free(&meta);
    if (result < 0 ||
        sink_vector(&sink, "offset", DTYPE_F64, statistics->features, statistics->offset) < 0 ||
        sink_vector(&sink, "scale", DTYPE_F64, statistics->features, statistics->scale) < 0)
        return -1;
    return sink_end(&sink, NULL);
}

static int malformed(const struct source *source)
{
    return failure("%s: the statistics do not fit their own description", source->name);
}

static int read_vectors(struct statistics *statistics, struct source *source)
{
    size_t features = statistics->features, filled[2] = {0};
    struct record record;
    int found;
    while ((found = source_next(source, &record)) > 0) {
        size_t half = strcmp(record.name, "scale") == 0, count = shape_size(&record.shape);
        if (!half && strcmp(record.name, "offset") != 0)
            continue;
        if (count > features - filled[half])
            return malformed(source);
        values_to_doubles(statistics->offset + half * features + filled[half], record.payload,
                          record.type, count);
        filled[half] += count;
    }
    if (found < 0)
        return -1;
    return filled[0] == features && filled[1] == features ? 0 : malformed(source);
}

static int read_statistics(struct statistics *statistics, const struct schema *schema,
                           struct source *source)
{
    struct schema fitted;
    if (source_begin(source, "statistics") < 0)
        return -1;
    int result = schema_parse(&fitted, &source->begin);
    if (result == 0)
        result = schema_match_rows(&fitted, schema, "the data");
    schema_free(&fitted);
    if (result < 0)
        return failure_in("%s", source->name);

    const char *name = meta_get(&source->begin, "method");
    enum method method;
    if (!name || !method_parse(name, &method))
        return malformed(source);
    if (statistics_create(statistics, method, moments_features_of(&schema->shape)) < 0 ||
        read_vectors(statistics, source) < 0)
        return -1;
    int more = source_begin(source, NULL);
    return more > 0 ? failure("%s: holds more than one stream", source->name) : more;
}

int statistics_load(struct statistics *statistics, const struct schema *schema, const char *path)
{
    struct source source;
    int result = source_open(&source, path, SOURCE_ONCE);
    if (result == 0)
        result = read_statistics(statistics, schema, &source);
    source_close(&source);
    return result;
}
