#include "model/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/graph.h"
#include "model/parts.h"
#include "tensor/sink.h"

static const char *const optimizer_names[] = {"adamw", "sgd", "muon"};

static bool is_finite(const void *values, enum dtype type, const struct shape *shape)
{
    return values_first_nonfinite(values, type, shape_size(shape)) == shape_size(shape);
}

static void format_lineage(const struct lineage *lineage, struct meta *meta)
{
    meta_set(meta, "origin", "%" PRIu64, lineage->origin);
    meta_set(meta, "parent", "%" PRIu64, lineage->parent);
    meta_set(meta, "data", "%" PRIu64, lineage->data);
    meta_set(meta, "rows", "%" PRIu64, lineage->rows);
    meta_set(meta, "steps", "%" PRIu64, lineage->steps);
    if (lineage->round.count)
        meta_set(meta, "round", "%s", fraction_text(lineage->round).text);
    if (lineage->shard.count)
        meta_set(meta, "shard", "%s", fraction_text(lineage->shard).text);
}

static int write_begin(const struct model *model, struct sink *sink, struct output *output)
{
    char *words = graph_text(model);
    if (!words)
        return -1;
    struct meta meta = {0};
    meta_set(&meta, "kind", "model");
    meta_set(&meta, "layers", "%s", words);
    free(words);
    meta_set(&meta, "weights", "%zu", model->weight_count);
    if (model->training)
        meta_set(&meta, "training", "%s", model->training);
    schema_format(&model->schema, &meta);
    format_lineage(&model->lineage, &meta);
    if (model->moments) {
        meta_set(&meta, "optimizer", "%s", optimizer_names[model->optimizer]);
        meta_set(&meta, "optimizer_steps", "%" PRIu64, model->optimizer_steps);
    }
    if (model->moments && model->first_loss > 0)
        meta_set(&meta, "first_loss", "%s", double_text(model->first_loss).text);
    int result = sink_begin(sink, output, &meta);
    meta_free(&meta);
    if (result < 0 || sink_names(sink, "classes", &model->classes, 0) < 0)
        return -1;
    return sink_names(sink, "categories", &model->categories, 0);
}

int model_write(const struct model *model, struct output *output)
{
    struct sink sink;
    struct parts *parts = parts_of(model);
    if (!parts)
        return -1;
    int result = 0;
    const struct part *end = parts->part + parts->count;
    for (const struct part *part = parts->part; result == 0 && part < end; part++)
        if (!is_finite(part->values, part->type, &part->shape))
            result = failure_as(STATUS_DIVERGED, "the model's '%s' is not finite", part->name);
    if (result == 0)
        result = write_begin(model, &sink, output);
    for (const struct part *part = parts->part; result == 0 && part < end; part++)
        result = sink_tensor(&sink, part->name, part->type, &part->shape, part->values);
    free(parts);
    return result < 0 ? -1 : sink_end(&sink, NULL);
}

int model_save(const struct model *model, const char *path)
{
    struct output output;
    if (output_open(&output, path, OUTPUT_BINARY) < 0)
        return -1;
    return output_finish(&output, model_write(model, &output));
}

static int parse_fraction(const struct meta *meta, const char *key, struct fraction *fraction)
{
    const char *text = meta_get(meta, key);
    return !text || fraction_parse(text, fraction) ? 0 : failure("'%s=%s' is not K/N", key, text);
}

static int parse_lineage(struct lineage *lineage, const struct meta *meta)
{
    if (meta_get_whole(meta, "origin", &lineage->origin) < 0 ||
        meta_get_whole(meta, "parent", &lineage->parent) < 0 ||
        meta_get_whole(meta, "data", &lineage->data) < 0 ||
        meta_get_whole(meta, "rows", &lineage->rows) < 0 ||
        meta_get_whole(meta, "steps", &lineage->steps) < 0 ||
        parse_fraction(meta, "round", &lineage->round) < 0)
        return -1;
    return parse_fraction(meta, "shard", &lineage->shard);
}

static int parse_optimizer(struct model *model, const struct meta *meta)
{
    const char *name = meta_get(meta, "optimizer");
    enum optimizer kind = 0;
    if (!name)
        return 0;
    while (strcmp(name, optimizer_names[kind]) != 0)
        if (++kind == COUNT_OF(optimizer_names))
            return failure("the optimizer '%s' is not known", name);
    if (model_start_optimizer(model, kind) < 0 ||
        meta_get_whole(meta, "optimizer_steps", &model->optimizer_steps) < 0)
        return -1;
    return meta_get(meta, "first_loss") ? meta_get_real(meta, "first_loss", &model->first_loss) : 0;
}

/* 1 if the record is one of those that come first in a stream, since shapes depend on them. */
static int take_preamble(struct model *model, struct buffer *encoder, const struct record *record)
{
    bool classes = strcmp(record->name, "classes") == 0;
    if (classes || strcmp(record->name, "categories") == 0)
        return record_get_names(record, classes ? &model->classes : &model->categories) < 0 ? -1
                                                                                            : 1;
    for (size_t i = 0; i < ENCODER_ARRAYS; i++) {
        if (strcmp(record->name, encoder_records[i]) != 0)
            continue;
        if (record->type != DTYPE_F64 || !is_finite(record->payload, record->type, &record->shape))
            return failure("the record '%s' does not hold finite doubles", record->name);
        return buffer_append(&encoder[i], record->payload, record->size) < 0 ? -1 : 1;
    }
    return 0;
}

/* Leaves the first record that follows it in `record`. */
static int read_preamble(struct model *model, struct source *source, struct record *record)
{
    struct buffer encoder[ENCODER_ARRAYS] = {0};
    int found, taken = 0;
    while ((found = source_next(source, record)) > 0 &&
           (taken = take_preamble(model, encoder, record)) > 0)
        continue;
    encoder_adopt(&model->encoder, encoder, &model->arena);
    return taken < 0 || model->arena.failed ? failure_in("%s", source->name) : found;
}

static int parse_begin(struct model *model, const struct meta *meta)
{
    const char *layers = meta_get(meta, "layers"), *training = meta_get(meta, "training");
    if (schema_parse(&model->schema, meta) < 0 || parse_lineage(&model->lineage, meta) < 0)
        return -1;
    if (training)
        model->training = arena_copy(&model->arena, training, strlen(training) + 1);
    if (graph_parse(model, &layers, layers != NULL) < 0)
        return failure("this release cannot read the layers '%s'", layers);
    return model_lay_out(model) < 0 ? -1 : parse_optimizer(model, meta);
}

static int take_record(struct parts *parts, const struct record *record)
{
    for (struct part *part = parts->part + parts->preamble; part < parts->part + parts->count;
         part++) {
        if (strcmp(part->name, record->name) != 0)
            continue;
        struct shape whole = record->shape;
        whole.axis[0] = part->shape.axis[0];
        if (record->type != part->type || !shape_equal(&whole, &part->shape) ||
            record->size > part_bytes(part) - part->bytes_read)
            return failure("the record '%s' does not fit the model's layers", part->name);
        if (!is_finite(record->payload, record->type, &record->shape))
            return failure("the record '%s' holds a NaN or an infinity", part->name);
        memcpy((char *)part->values + part->bytes_read, record->payload, record->size);
        part->bytes_read += record->size;
    }
    return 0;
}

static int take_outer_momentum(struct model *model, struct parts *parts)
{
    model->outer_momentum =
        arena_allocate(&model->arena, model->members * model->trained_count, sizeof(float));
    parts_add_outer_momentum(parts, model);
    return model->outer_momentum ? 0 : -1;
}

static int read_parts(struct model *model, struct parts *parts, struct source *source,
                      struct record *record)
{
    int found = 1;
    for (; found > 0; found = source_next(source, record)) {
        bool first_outer = !model->outer_momentum && strcmp(record->name, "outer_momentum") == 0;
        if ((first_outer && take_outer_momentum(model, parts) < 0) ||
            take_record(parts, record) < 0)
            return failure_in("%s", source->name);
    }
    for (size_t i = parts->preamble; found == 0 && i < parts->count; i++)
        if (parts->part[i].bytes_read < part_bytes(&parts->part[i]))
            return failure("%s: the model lacks '%s'", source->name, parts->part[i].name);
    return found;
}

int model_read(struct model *model, struct source *source)
{
    *model = (struct model){0};
    struct record record;
    int found = source_begin(source, "model");
    if (found > 0)
        found = read_preamble(model, source, &record);
    if (found <= 0)
        return found < 0 ? -1 : failure("%s: a model is missing from it", source->name);
    if (parse_begin(model, &source->begin) < 0)
        return failure_in("%s", source->name);
    struct parts *parts = parts_of(model);
    int result = parts ? read_parts(model, parts, source, &record) : -1;
    free(parts);
    return result;
}

int model_load(struct model *model, const char *path)
{
    struct source source;
    *model = (struct model){0};
    int result = source_open(&source, path, SOURCE_ONCE) < 0 ? -1 : model_read(model, &source);
    if (result == 0 && (result = source_begin(&source, NULL)) > 0)
        result = failure("%s: holds more than one model, or a model and data", source.name);
    source_close(&source);
    return result;
}
