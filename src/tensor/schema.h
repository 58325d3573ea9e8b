/*
 * What a data set's rows are: their shape, their answers, and the settings that made them.
 * A model keeps the schema of its training data. A schema owns its settings.
 */
#ifndef TENSOR_SCHEMA_H
#define TENSOR_SCHEMA_H

#include "base/calendar.h"
#include "tensor/meta.h"
#include "tensor/values.h"

enum { MOST_ROW_VALUES = 1 << 24, MOST_CLASSES = 1 << 20, MOST_TARGETS = 1 << 20 };
/* The label of a typed row that has none. A target that is missing is NaN. */
enum { NO_LABEL = -1 };

enum answers {
    ANSWERS_NONE,
    ANSWERS_CLASSES, /* a label is a place in a list of names */
    ANSWERS_NUMBERS, /* a label is its own name, and its own column in a model */
    ANSWERS_TARGETS, /* real numbers */
};

/* Of typed data, whose rows are doubles. Any cell may be a gap, which is NaN. */
enum column_type {
    COLUMN_NUMBER,
    COLUMN_CATEGORY, /* see categories.h */
    COLUMN_TIME,     /* in seconds since 1970, or since midnight */
};

/*
 * A setting's key begins with its group:
 *   "feature."  what a row means; two schemas that differ in one do not go together
 *   "answer."   the same for answers, where both have answers
 *   "prep."     kept, so that --like can repeat it, and never compared
 */
struct schema {
    enum dtype type; /* as stored; streams of different types go together */
    struct shape shape;
    bool sequences; /* an item is a run of rows, not a single row */
    bool typed;     /* a value is a cell of a table, for the model to encode */
    enum answers answers;
    size_t target_count;
    struct meta settings;
};

static inline bool schema_has_labels(const struct schema *schema)
{
    return schema->answers == ANSWERS_CLASSES || schema->answers == ANSWERS_NUMBERS;
}

/*
 * A transcript is stored as the labels of its item's first rows, a unit each, and the other rows
 * are blank. The setting says whether units are characters or words.
 */
#define UNITS_KEY "answer.units"
#define BLANK_CLASS "<blank>"
#define SPACE_CLASS "<space>"

static inline bool schema_has_transcripts(const struct schema *schema)
{
    return meta_get(&schema->settings, UNITS_KEY);
}

/* As a table called the value at this place in a row; NULL for other data. */
const char *schema_column_name(const struct schema *schema, size_t place);
enum column_type schema_column_type(const struct schema *schema, size_t place);
/* How the table wrote a column of times. */
enum time_form schema_time_form(const struct schema *schema, size_t place);
const char *column_type_name(enum column_type type);

/* Fails where the schema is past the format's limits. */
int schema_check(const struct schema *schema);
bool meta_is_typed(const struct meta *begin);
/* From and to the metadata of a begin record, a data set's or a model's. */
int schema_parse(struct schema *schema, const struct meta *meta);
void schema_format(const struct schema *schema, struct meta *meta);
/*
 * From the first begin record of a data set or a model: this is --like. Only a typed one is read
 * further, to add its entries to `categories`.
 */
int schema_read(struct schema *schema, struct names *categories, const char *path);
int schema_copy(struct schema *to, const struct schema *from);
void schema_free(struct schema *schema);

/* Each fails, naming the difference, unless `here` goes with the schema of `other_name`. */
int schema_match_rows(const struct schema *here, const struct schema *other,
                      const char *other_name);
int schema_match_answers(const struct schema *here, const struct schema *other,
                         const char *other_name);

#endif
