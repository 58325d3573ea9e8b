#include "tensor/schema.h"

#include <string.h>

#include "tensor/categories.h"
#include "tensor/source.h"

static const char *const answer_words[] = {"none", "classes", "numbers", "targets"};
static const char *const column_words[] = {"number", "category", "time"};
static const char *const setting_groups[] = {"feature.", "answer.", "prep."};

int schema_check(const struct schema *schema)
{
    size_t size = shape_size(&schema->shape);
    if (schema->shape.rank < 1 || schema->shape.rank >= MOST_AXES)
        return failure("a row has %zu axes, but may have 1 to %d", schema->shape.rank,
                       MOST_AXES - 1);
    if (size < 1 || size > MOST_ROW_VALUES)
        return failure("a row has the shape %s, but may hold 1 to %d values",
                       shape_text(&schema->shape).text, MOST_ROW_VALUES);
    if (schema->answers == ANSWERS_TARGETS &&
        (schema->target_count < 1 || schema->target_count > MOST_TARGETS))
        return failure("a row has %zu targets, but may have 1 to %d", schema->target_count,
                       MOST_TARGETS);
    if (schema->typed && (schema->type != DTYPE_F64 || schema->shape.rank != 1))
        return failure("typed rows are vectors of f64, not %s of the shape %s",
                       dtype_name(schema->type), shape_text(&schema->shape).text);
    if (schema_has_transcripts(schema) &&
        (!schema->sequences || schema->answers != ANSWERS_CLASSES))
        return failure("transcripts need sequences, and named classes");
    return 0;
}

static const char *value_of(const struct meta *meta, const char *key)
{
    const char *value = meta_get(meta, key);
    return value ? value : "";
}

static int not_understood(const struct meta *meta, const char *key)
{
    return failure("'%s=%s' in the begin record is not understood", key, value_of(meta, key));
}

bool meta_is_typed(const struct meta *begin)
{
    return strcmp(value_of(begin, "typed"), "yes") == 0;
}

int schema_parse(struct schema *schema, const struct meta *meta)
{
    *schema = (struct schema){.typed = meta_is_typed(meta)};
    if (!dtype_parse(value_of(meta, "type"), &schema->type))
        return not_understood(meta, "type");
    if (!shape_parse(value_of(meta, "shape"), &schema->shape))
        return not_understood(meta, "shape");
    schema->sequences = strcmp(value_of(meta, "item"), "sequence") == 0;
    if (!schema->sequences && strcmp(value_of(meta, "item"), "row") != 0)
        return not_understood(meta, "item");
    while (strcmp(value_of(meta, "answers"), answer_words[schema->answers]) != 0)
        if (++schema->answers == COUNT_OF(answer_words))
            return not_understood(meta, "answers");

    uint64_t target_count = 0;
    if (schema->answers == ANSWERS_TARGETS && meta_get_whole(meta, "targets", &target_count) < 0)
        return -1;
    schema->target_count = target_count;
    for (size_t i = 0; i < COUNT_OF(setting_groups); i++)
        if (meta_copy(&schema->settings, meta, setting_groups[i]) < 0)
            return -1;
    return schema_check(schema);
}

void schema_format(const struct schema *schema, struct meta *meta)
{
    meta_set(meta, "type", "%s", dtype_name(schema->type));
    if (schema->typed)
        meta_set(meta, "typed", "yes");
    meta_set(meta, "shape", "%s", shape_text(&schema->shape).text);
    meta_set(meta, "item", "%s", schema->sequences ? "sequence" : "row");
    meta_set(meta, "answers", "%s", answer_words[schema->answers]);
    if (schema->answers == ANSWERS_TARGETS)
        meta_set(meta, "targets", "%zu", schema->target_count);
    meta_copy(meta, &schema->settings, "");
}

static int gather_categories(struct names *categories, struct source *source)
{
    struct record record;
    int found = 1;
    for (; found > 0; found = source_begin(source, NULL)) {
        while ((found = source_next(source, &record)) > 0)
            if (strcmp(record.name, "categories") == 0 && categories_add(categories, &record) < 0)
                return failure_in("%s", source->name);
        if (found < 0)
            break;
    }
    return found;
}

int schema_read(struct schema *schema, struct names *categories, const char *path)
{
    struct source source;
    *schema = (struct schema){0};
    int result = source_open(&source, path, SOURCE_ONCE) < 0 ? -1 : source_begin(&source, NULL);
    if (result > 0 && schema_parse(schema, &source.begin) < 0)
        result = failure_in("%s", source.name);
    if (result > 0 && schema->typed)
        result = gather_categories(categories, &source);
    source_close(&source);
    return result < 0 ? -1 : 0;
}

int schema_copy(struct schema *to, const struct schema *from)
{
    *to = *from;
    to->settings = (struct meta){0};
    return meta_copy(&to->settings, &from->settings, "");
}

void schema_free(struct schema *schema)
{
    meta_free(&schema->settings);
}

static const char *setting_at(const struct schema *schema, const char *prefix, size_t place)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%s.%zu", prefix, place + 1);
    return meta_get(&schema->settings, key.text);
}

/* The category at `place` in a table's row, if that value belongs to `column`. */
static const char *category_at(const struct schema *schema, size_t place, const char *column)
{
    const char *name = setting_at(schema, "feature.column", place);
    return name && strcmp(name, column) == 0 ? setting_at(schema, "feature.category", place) : NULL;
}

/* A category of the `column` that begins at `first`, which `a` has and `b` lacks; or NULL. */
static const char *odd_category(const struct schema *a, const struct schema *b, size_t first,
                                const char *column)
{
    const char *category, *match;
    /* Both lists are in byte order. */
    for (size_t i = first, j = first; (category = category_at(a, i, column)); i++) {
        while ((match = category_at(b, j, column)) && strcmp(match, category) < 0)
            j++;
        if (!match || strcmp(match, category) != 0)
            return category;
    }
    return NULL;
}

/* One category more moves every later value of a row, so the first setting to differ misleads. */
static int match_categories(const struct schema *here, const struct schema *other,
                            const char *other_name)
{
    const char *column, *category;
    for (size_t place = 0; (column = setting_at(here, "feature.column", place));) {
        const char *name = setting_at(other, "feature.column", place);
        if (!name || strcmp(name, column) != 0)
            break;
        if ((category = odd_category(here, other, place, column)))
            return failure("the column '%s' has the category '%s' here, but not in %s", column,
                           category, other_name);
        if ((category = odd_category(other, here, place, column)))
            return failure("the column '%s' lacks the category '%s' here, but has it in %s; "
                           "give nn-prep --like",
                           column, category, other_name);
        do
            place++;
        while (category_at(here, place, column));
    }
    return 0;
}

int schema_match_rows(const struct schema *here, const struct schema *other, const char *other_name)
{
    if (here->typed != other->typed)
        return failure("the rows are %s here, but %s in %s; give nn-prep table --like",
                       here->typed ? "typed" : "not typed", here->typed ? "not" : "typed",
                       other_name);
    /* Settings first: where one explains a difference in shape, it is the better message. */
    if (meta_compare(&here->settings, &other->settings, other_name, "feature.") < 0) {
        match_categories(here, other, other_name); /* which may have a better one still */
        return -1;
    }
    if (!shape_equal(&here->shape, &other->shape))
        return failure("rows have the shape %s here, but %s in %s", shape_text(&here->shape).text,
                       shape_text(&other->shape).text, other_name);
    return 0;
}

static struct short_text describe_answers(const struct schema *schema)
{
    struct short_text result;
    if (schema->answers == ANSWERS_TARGETS)
        snprintf(result.text, sizeof result.text, "%zu numeric target%s", schema->target_count,
                 schema->target_count == 1 ? "" : "s");
    else
        snprintf(result.text, sizeof result.text, "%s",
                 schema_has_transcripts(schema) ? "transcripts"
                 : schema_has_labels(schema)    ? "class labels"
                                                : "no labels or targets");
    return result;
}

int schema_match_answers(const struct schema *here, const struct schema *other,
                         const char *other_name)
{
    if (schema_has_labels(here) != schema_has_labels(other) ||
        schema_has_transcripts(here) != schema_has_transcripts(other) ||
        here->target_count != other->target_count)
        return failure("rows have %s here, but %s in %s", describe_answers(here).text,
                       describe_answers(other).text, other_name);
    return meta_compare(&here->settings, &other->settings, other_name, "answer.");
}

const char *schema_column_name(const struct schema *schema, size_t place)
{
    return setting_at(schema, "feature.column", place);
}

enum column_type schema_column_type(const struct schema *schema, size_t place)
{
    const char *type = setting_at(schema, "feature.type", place);
    for (size_t i = 0; type && i < COUNT_OF(column_words); i++)
        if (strcmp(type, column_words[i]) == 0)
            return (enum column_type)i;
    return COLUMN_NUMBER;
}

enum time_form schema_time_form(const struct schema *schema, size_t place)
{
    const char *name = setting_at(schema, "prep.time", place);
    for (enum time_form form = TIME_DATE; name && form < TIME_FORM_COUNT; form++)
        if (strcmp(name, time_form_name(form)) == 0)
            return form;
    return TIME_DATE;
}

const char *column_type_name(enum column_type type)
{
    return column_words[type];
}
