#include "prep/table/legend.h"

#include <stdlib.h>
#include <string.h>

/* A key with a number from 1: the place of a value in a row, or of a target. */
static struct short_text key_at(const char *prefix, size_t place)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%s.%zu", prefix, place + 1);
    return key;
}

static const char *setting_at(const struct job *job, const char *prefix, size_t place)
{
    return job_like_setting(job, key_at(prefix, place).text);
}

/* How a column's numbers were written, by example. The last two have their thousands parted. */
static const char *const notation_words[] = {"1234.5", "1234,5", "1,234.5", "1.234,5"};

static void write_typed(struct meta *settings, const struct layout *layout,
                        const struct column *column)
{
    size_t place = column->first;
    struct notation notation = column->notation;
    enum column_type type = column->kind == KIND_CATEGORY ? COLUMN_CATEGORY
                            : column->kind == KIND_TIME   ? COLUMN_TIME
                                                          : COLUMN_NUMBER;
    meta_set(settings, key_at("feature.type", place).text, "%s", column_type_name(type));
    if (type == COLUMN_CATEGORY && column->literal)
        meta_set(settings, key_at("prep.text", place).text, "yes");
    if (type == COLUMN_TIME && column->time_form != TIME_DATE)
        meta_set(settings, key_at("prep.time", place).text, "%s",
                 time_form_name(column->time_form));
    if (type == COLUMN_NUMBER && notation.mark &&
        (notation.grouped || notation.mark != usual_mark(layout->separator))) {
        meta_set(settings, key_at("prep.notation", place).text, "%s",
                 notation_words[2 * notation.grouped + (notation.mark == ',')]);
        meta_set(settings, "prep.separator", "%c", layout->separator);
    }
}

static void read_typed(struct column *column, const struct job *job, size_t place, int dates)
{
    enum column_type type = schema_column_type(job->like, place);
    column->kind = type == COLUMN_CATEGORY ? KIND_CATEGORY
                   : type == COLUMN_TIME   ? KIND_TIME
                                           : KIND_NUMBER;
    column->literal = setting_at(job, "prep.text", place);
    column->time_form = schema_time_form(job->like, place);
    if (dates != DATES_AUTO && column->time_form != TIME_CLOCK)
        column->time_form = dates_form(dates);
    const char *notation = setting_at(job, "prep.notation", place);
    for (size_t i = 0; notation && i < COUNT_OF(notation_words); i++)
        if (strcmp(notation, notation_words[i]) == 0)
            column->notation = (struct notation){i % 2 ? ',' : '.', i >= 2};
}

void legend_write(struct meta *settings, const struct layout *layout,
                  const struct table_options *options)
{
    for (size_t i = 0; i < layout->features.count; i++) {
        const struct column *column = layout->features.column[i];
        for (size_t j = 0; j < column_width(column); j++) {
            meta_set(settings, key_at("feature.column", column->first + j).text, "%s",
                     column->name);
            if (layout->typed)
                write_typed(settings, layout, column);
            else if (column->kind == KIND_ONE_HOT)
                meta_set(settings, key_at("feature.category", column->first + j).text, "%s",
                         column->categories.name[j]);
        }
    }
    for (size_t i = 0; i < layout->answers.count; i++)
        meta_set(settings, layout->labelled ? "answer.label" : key_at("answer.target", i).text,
                 "%s", layout->answers.column[i]->name);
    if (layout->id)
        meta_set(settings, options->item ? "prep.item" : "prep.id", "%s", layout->id->name);
    static const char *const missing_words[] = {
        [MISSING_DROP] = "drop", [MISSING_MEAN] = "mean", [MISSING_KEEP] = "keep"};
    if (options->missing != MISSING_REFUSE && !layout->typed)
        meta_set(settings, "prep.missing", "%s", missing_words[options->missing]);
    if (options->dialect.decimal != DECIMAL_AUTO)
        meta_set(settings, "prep.decimal",
                 options->dialect.decimal == DECIMAL_POINT ? "point" : "comma");
    if (!layout->headed)
        meta_set(settings, "prep.unnamed-columns", "%zu", layout->count);
    for (size_t i = 0; !layout->typed && i < layout->width; i++)
        meta_set(settings, key_at("prep.mean", i).text, "%s", double_text(layout->means[i]).text);
}

static const char *answer_name(const struct job *job, size_t place)
{
    if (!schema_has_labels(job->like))
        return setting_at(job, "answer.target", place);
    return place == 0 ? job_like_setting(job, "answer.label") : NULL;
}

static size_t count_answers(const struct job *job)
{
    size_t count = 0;
    while (answer_name(job, count))
        count++;
    return count;
}

/*
 * Where the --like file had no header, a column's name is its number. A table of new rows may lack
 * the answers, and then the columns after them have moved up.
 */
static struct column *find_by_number(const struct layout *layout, const struct job *job,
                                     const char *name, bool answers_absent)
{
    size_t number = strtoull(name, NULL, 10), place = number - 1;
    for (size_t i = 0; answers_absent && answer_name(job, i); i++) {
        size_t answer = strtoull(answer_name(job, i), NULL, 10);
        if (answer == number)
            return NULL;
        place -= answer < number;
    }
    return place < layout->count ? &layout->columns[place] : NULL;
}

/* Sets `*found` to the column that the --like file calls `name`, or to NULL. */
static int locate(struct layout *layout, const struct job *job, const char *name,
                  struct column **found)
{
    const char *unnamed = job_like_setting(job, "prep.unnamed-columns");
    size_t count = unnamed ? strtoull(unnamed, NULL, 10) : 0;
    if (unnamed && layout->count != count && layout->count + count_answers(job) != count)
        return failure("has %zu columns, but %s had %zu, and no header to tell them by",
                       layout->count, job->like_name, count);
    *found = unnamed ? find_by_number(layout, job, name, layout->count != count)
                     : layout_find(layout, name);
    return 0;
}

/* A column takes the --like file's spelling of its name, so that the settings agree. */
static int assign_as(struct layout *layout, struct column *column, enum role role, const char *name)
{
    char *copy = layout_assign(layout, column, role) < 0 ? NULL : duplicate(name);
    if (!copy)
        return -1;
    free(column->name);
    column->name = copy;
    return 0;
}

static int lacks(const struct layout *layout, const struct job *job, const char *name)
{
    return failure("lacks the column '%s' of %s%s", name, job->like_name,
                   layout->headed ? ", or has it twice" : ", or a header to name it");
}

static int read_features(struct layout *layout, const struct job *job, int dates)
{
    struct column *column = NULL;
    size_t width = shape_size(&job->like->shape);
    for (size_t place = 0; place < width; place++) {
        const char *name = setting_at(job, "feature.column", place);
        const char *category = setting_at(job, "feature.category", place);
        if (!name)
            return failure("the rows of %s were not made by nn-prep table", job->like_name);
        if (!column || !category || column->kind != KIND_ONE_HOT ||
            strcmp(name, column->name) != 0) {
            if (locate(layout, job, name, &column) < 0)
                return -1;
            if (!column)
                return lacks(layout, job, name);
            if (assign_as(layout, column, ROLE_FEATURE, name) < 0)
                return -1;
            column->kind = category ? KIND_ONE_HOT : KIND_NUMBER;
        }
        if (layout->typed)
            read_typed(column, job, place, dates);
        if (category && names_add(&column->categories, category) < 0)
            return -1;
    }
    if (layout_place(layout) < 0)
        return -1;
    for (size_t i = 0; !layout->typed && i < layout->width; i++)
        if (meta_get_real(&job->like->settings, key_at("prep.mean", i).text, &layout->means[i]) < 0)
            return failure_in("%s", job->like_name);
    return 0;
}

/* All of them, or none. */
static int read_answers(struct layout *layout, const struct job *job)
{
    enum role role = schema_has_labels(job->like) ? ROLE_LABEL : ROLE_TARGET;
    const char *name, *absent = NULL;
    for (size_t i = 0; (name = answer_name(job, i)); i++) {
        struct column *column;
        if (locate(layout, job, name, &column) < 0 ||
            (column && assign_as(layout, column, role, name) < 0))
            return -1;
        if (!column)
            absent = name;
    }
    return absent && layout->answers.count ? lacks(layout, job, absent) : 0;
}

static int read_id(struct layout *layout, const struct job *job)
{
    const char *name = job_like_setting(job, "prep.id");
    if (!name || layout->id)
        return 0;
    struct column *id = layout_find_aside(layout, name);
    if (!legend_has_header(job) && locate(layout, job, name, &id) < 0)
        return -1;
    return id && id->role == ROLE_NONE ? assign_as(layout, id, ROLE_ID, name) : 0;
}

int legend_read(struct layout *layout, const struct job *job, const struct table_options *options,
                bool with_answers)
{
    const char *separator = job_like_setting(job, "prep.separator");
    layout->separator = separator ? *separator : '\0';
    layout->inherited = true;
    if (read_features(layout, job, options->dates) < 0 ||
        (with_answers && read_answers(layout, job) < 0))
        return -1;
    return read_id(layout, job);
}

bool legend_has_header(const struct job *job)
{
    return !job_like_setting(job, "prep.unnamed-columns");
}

int legend_add_absent(struct layout *layout, const struct job *job)
{
    if (!job->like || !job->like->typed || !layout->headed || !legend_has_header(job))
        return 0;
    const char *name;
    for (size_t i = 0; (name = setting_at(job, "feature.column", i)); i++)
        if (!layout_find(layout, name) && layout_add(layout, name) < 0)
            return -1;
    for (size_t i = 0; (name = answer_name(job, i)); i++)
        if (!layout_find(layout, name) && layout_add(layout, name) < 0)
            return -1;
    return 0;
}

int legend_expect_names(struct names *names, const struct job *job)
{
    const char *name;
    for (size_t i = 0; (name = setting_at(job, "feature.column", i)); i++)
        if (names_add(names, name) < 0)
            return -1;
    /* Rows to be scored by a typed model may have hardly anything else. */
    name = job->like && job->like->typed ? job_like_setting(job, "prep.id") : NULL;
    return name && names_add(names, name) < 0 ? -1 : 0;
}
