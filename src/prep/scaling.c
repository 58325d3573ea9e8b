#include "prep/scaling.h"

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

int scaling_create(struct scaling *scaling, enum method method, size_t features)
{
    double *both = allocate(2 * features, sizeof *both);
    *scaling = (struct scaling){method, features, both, both ? both + features : NULL};
    return both ? 0 : -1;
}

void scaling_fit(struct scaling *scaling, const struct moments *moments)
{
    for (size_t i = 0; i < scaling->features; i++) {
        double range = moments->most[i] - moments->least[i];
        scaling->offset[i] =
            scaling->method == METHOD_MINMAX ? moments->least[i] : moments->mean[i];
        scaling->scale[i] = scaling->method == METHOD_STANDARD ? moments_scale(moments, i)
                            : scaling->method == METHOD_MINMAX && range > 0 ? range
                                                                            : 1;
    }
}

void scaling_apply(const struct scaling *scaling, double *values, size_t count)
{
    for (double *end = values + count; values < end; values += scaling->features)
        for (size_t i = 0; i < scaling->features; i++)
            values[i] = (values[i] - scaling->offset[i]) / scaling->scale[i];
}

uint64_t scaling_hash(const struct scaling *scaling)
{
    return hash_bytes(0, scaling->offset, 2 * scaling->features * sizeof(double));
}

void scaling_free(struct scaling *scaling)
{
    free(scaling->offset);
    *scaling = (struct scaling){0};
}

int scaling_save(const struct scaling *scaling, const struct schema *schema, struct output *output)
{
    struct meta meta = {0};
    meta_set(&meta, "kind", "statistics");
    meta_set(&meta, "method", "%s", method_name(scaling->method));
    schema_format(schema, &meta);
    struct sink sink;
    int result = sink_begin(&sink, output, &meta);
    meta_free(&meta);
    if (result < 0 ||
        sink_vector(&sink, "offset", DTYPE_F64, scaling->features, scaling->offset) < 0 ||
        sink_vector(&sink, "scale", DTYPE_F64, scaling->features, scaling->scale) < 0)
        return -1;
    return sink_end(&sink, NULL);
}

static int malformed(const struct source *source)
{
    return failure("%s: the statistics do not fit their own description", source->name);
}

static int read_vectors(struct scaling *scaling, struct source *source)
{
    size_t features = scaling->features, filled[2] = {0};
    struct record record;
    int found;
    while ((found = source_next(source, &record)) > 0) {
        size_t half = strcmp(record.name, "scale") == 0, count = shape_size(&record.shape);
        if (!half && strcmp(record.name, "offset") != 0)
            continue;
        if (count > features - filled[half])
            return malformed(source);
        values_to_doubles(scaling->offset + half * features + filled[half], record.payload,
                          record.type, count);
        filled[half] += count;
    }
    if (found < 0)
        return -1;
    return filled[0] == features && filled[1] == features ? 0 : malformed(source);
}

static int read_statistics(struct scaling *scaling, const struct schema *schema,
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
    if (scaling_create(scaling, method, moments_features_of(&schema->shape)) < 0 ||
        read_vectors(scaling, source) < 0)
        return -1;
    int more = source_begin(source, NULL);
    return more > 0 ? failure("%s: holds more than one stream", source->name) : more;
}

int scaling_load(struct scaling *scaling, const struct schema *schema, const char *path)
{
    struct source source;
    int result = source_open(&source, path, SOURCE_ONCE);
    if (result == 0)
        result = read_statistics(scaling, schema, &source);
    source_close(&source);
    return result;
}
