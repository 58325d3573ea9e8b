#include "eval/describe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "eval/summary.h"
#include "model/store.h"
#include "tensor/reader.h"

/* What is learnt of a file, held back until all of it has been checked. */
struct description {
    struct meta facts;
    struct names classes;
    double *class_rows;
    struct model model; /* where the file is one */
};

static int set_classes(struct description *description, const struct names *classes,
                       const double *rows, bool sorted)
{
    meta_set(&description->facts, "classes", "%zu", classes->count);
    for (size_t i = 0; i < classes->count; i++)
        if (names_add(&description->classes, classes->name[i]) < 0)
            return -1;
    if (sorted)
        names_sort(&description->classes);
    description->class_rows = allocate(classes->count, sizeof *rows);
    if (!description->class_rows)
        return -1;
    for (size_t i = 0; i < classes->count; i++)
        description->class_rows[names_find(&description->classes, classes->name[i])] = rows[i];
    return 0;
}

static int describe_data(struct description *description, struct source *source)
{
    struct reader reader;
    int result = reader_adopt(&reader, source);
    double *class_rows = result < 0 ? NULL : allocate(MOST_CLASSES, sizeof *class_rows);
    struct row_range range;
    reader.keeps_categories = true;
    while ((result = class_rows ? reader_next(&reader, &range) : -1) > 0)
        for (size_t i = 0; range.labels && i < range.count; i++)
            if (range.labels[i] != NO_LABEL)
                class_rows[range.labels[i]]++;

    if (result == 0) {
        struct meta *facts = &description->facts;
        meta_set(facts, "kind", "data");
        meta_set(facts, "rows", "%" PRIu64, reader.rows);
        meta_set(facts, "items", "%" PRIu64, reader.items);
        meta_set(facts, "streams", "%" PRIu64, reader.streams);
        if (reader.schema.typed)
            meta_set(facts, "categories", "%zu", reader.categories.count);
        if (schema_has_labels(&reader.schema))
            result = set_classes(description, &reader.classes, class_rows,
                                 reader.schema.answers == ANSWERS_CLASSES);
        if (reader.streams == 1)
            meta_copy(facts, &reader.notes, "");
        schema_format(&reader.schema, facts);
    }
    free(class_rows);
    reader_close(&reader);
    return result;
}

/* The classes are listed in the order of the model's columns. */
static int describe_model(struct description *description, struct source *source)
{
    struct model *model = &description->model;
    meta_copy(&description->facts, &source->begin, "");
    int result = model_read(model, source);
    if (result == 0)
        meta_set(&description->facts, "hash", "%" PRIu64, model_hash(model));
    if (result == 0 && model->classes.count)
        result = set_classes(description, &model->classes, model->class_rows, false);
    return result;
}

/* Any other kind, even one from a later release, can be checked and has a begin record to show. */
static int describe_other(struct description *description, struct source *source)
{
    int found;
    while ((found = source_begin(source, NULL)) > 0) {
        if (source->streams == 1)
            meta_copy(&description->facts, &source->begin, "");
        struct record record;
        while ((found = source_next(source, &record)) > 0)
            continue;
        if (found < 0)
            break;
    }
    return found;
}

static void print(FILE *stream, const struct description *description, bool classes)
{
    const struct meta *facts = &description->facts;
    for (size_t i = 0; i < facts->keys.count; i++) {
        put_field(stream, facts->keys.name[i]);
        putc('\t', stream);
        put_field(stream, facts->values[i]);
        putc('\n', stream);
    }
    if (description->model.layer_count)
        summary_print(stream, &description->model);
    for (size_t i = 0; classes && i < description->classes.count; i++) {
        fputs("class\t", stream);
        put_field(stream, description->classes.name[i]);
        fprintf(stream, "\t%.0f\n", description->class_rows[i]);
    }
}

int describe_file(FILE *stream, const char *path, bool titled, bool classes)
{
    struct description description = {0};
    if (titled)
        meta_set(&description.facts, "file", "%s", path);

    struct source source;
    const char *kind = source_open(&source, path, SOURCE_ONCE) < 0 ? NULL : source_peek(&source);
    int result = -1;
    if (kind && strcmp(kind, "data") == 0)
        result = describe_data(&description, &source);
    else if (kind && strcmp(kind, "model") == 0)
        result =
            describe_model(&description, &source) < 0 ? -1 : describe_other(&description, &source);
    else if (kind)
        result = describe_other(&description, &source);
    if (result == 0 && description.facts.failed)
        result = failure("out of memory");
    if (result == 0)
        print(stream, &description, classes);

    source_close(&source);
    meta_free(&description.facts);
    names_free(&description.classes);
    free(description.class_rows);
    model_free(&description.model);
    return result;
}
