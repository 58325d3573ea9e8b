#include "prep/table/table.h"

#include <inttypes.h>

#include "prep/table/encode.h"
#include "prep/table/legend.h"
#include "prep/table/sample.h"
#include "prep/table/scan.h"

/* One-hot rows that take this many times the room of their text draw a warning. */
enum { MOST_GROWTH = 100 };

static bool is_in_any_file(const struct table *table, const struct column *column)
{
    for (size_t i = 0; i < table->file_count; i++)
        if (table->files[i].places[column->place] != ABSENT)
            return true;
    return false;
}

/* 1 where no row has a value in the column. It reads only as far as the first that has. */
static int is_empty(struct table *table, const struct column *column)
{
    if (!is_in_any_file(table, column))
        return 1;
    if (table->options->line_buffered)
        return 0;
    int found = table_rewind(table);
    while (found >= 0 && (found = table_next(table)) > 0)
        if (!cell_is_missing(table_cell(table, column)))
            return 0;
    return found < 0 ? -1 : 1;
}

/*
 * A column with no name in the header is a spreadsheet's margin, or the rows' numbers or names, as
 * pandas and R write them. Learning from those would flatter a table that is sorted by class.
 */
static int settle_unnamed(struct table *table)
{
    struct layout *layout = &table->layout;
    for (size_t i = 0; layout->headed && i < layout->count; i++) {
        struct column *column = &layout->columns[i];
        if (!column->unnamed || column->role != ROLE_NONE)
            continue;
        enum row_names row_names = i == 0 ? table->files->dialect.row_names : ROWS_UNNAMED;
        if (row_names != ROWS_UNNAMED) {
            bool id = row_names == ROWS_NAMED && !layout->id;
            if (layout_assign(layout, column, id ? ROLE_ID : ROLE_IGNORED) < 0)
                return -1;
            continue;
        }
        int empty = is_empty(table, column);
        if (empty < 0)
            return -1;
        if (!empty)
            return failure("column %zu has no name in the header; give --id %zu if it names the "
                           "rows, or --ignore %zu, or name it in --columns",
                           i + 1, i + 1, i + 1);
        column->role = ROLE_IGNORED;
    }
    return 0;
}

/* New rows to be scored often keep the answers' columns, with nothing in them. */
static int forget_empty_answers(struct table *table)
{
    struct layout *layout = &table->layout;
    int empty = 1;
    for (size_t i = 0; empty > 0 && i < layout->answers.count; i++)
        empty = is_empty(table, layout->answers.column[i]);
    if (empty > 0) {
        layout->answers.count = 0;
        layout->labelled = false;
    }
    return empty < 0 ? -1 : 0;
}

static int choose_columns(struct table *table, const struct job *job)
{
    const struct table_options *options = table->options;
    struct layout *layout = &table->layout;
    layout->typed = options->typed;
    if (layout_choose_roles(layout, options) < 0)
        return -1;
    if (job->like) {
        bool answers = layout->answers.count == 0 && !options->no_labels;
        return legend_read(layout, job, options, answers) < 0 ? -1
               : answers                                      ? forget_empty_answers(table)
                                                              : 0;
    }
    if (options->columns)
        return 0;
    return settle_unnamed(table) < 0 ? -1 : layout_take_the_rest(layout);
}

static void warn_of_absent_id(const struct table *table, const struct table_file *file,
                              const struct job *job)
{
    const struct column *column = table->layout.id;
    const char *id = job_like_setting(job, "prep.id");
    if (!table->options->item && (column ? file->places[column->place] == ABSENT : id != NULL))
        warning("%s: lacks the column '%s' that names the rows of %s, so its rows go by their "
                "numbers; see --id",
                input_name(file->path), column ? column->name : id,
                id ? job->like_name : "another file");
}

static int check_present(const struct table_file *file, const struct selection *selection,
                         const struct job *job, bool may_lack)
{
    for (size_t i = 0; i < selection->count; i++) {
        const struct column *column = selection->column[i];
        if (file->places[column->place] != ABSENT)
            continue;
        if (!job->like)
            return failure("lacks the column '%s' of another file%s", column->name,
                           column->role == ROLE_FEATURE ? "; leave it out with --ignore" : "");
        if (!may_lack)
            return failure("lacks the column '%s' of %s", column->name, job->like_name);
        warning("%s: lacks the column '%s' of %s, so its rows have gaps there",
                input_name(file->path), column->name, job->like_name);
    }
    return 0;
}

static int check_file(const struct table *table, const struct table_file *file,
                      const struct job *job)
{
    const struct layout *layout = &table->layout;
    /* One that has none of the features is most likely the wrong file. */
    bool may_lack = false;
    for (size_t i = 0; table->options->dialect.forgiving && i < layout->features.count; i++)
        may_lack |= file->places[layout->features.column[i]->place] != ABSENT;
    if (check_present(file, &layout->features, job, may_lack) < 0 ||
        check_present(file, &layout->answers, job, may_lack) < 0)
        return -1;
    if (table->options->item && file->places[layout->id->place] == ABSENT)
        return failure("lacks the column '%s' of --item", layout->id->name);
    if (table->options->line_buffered)
        warn_of_absent_id(table, file, job);
    return 0;
}

static int find_layout(struct table *table, const struct job *job)
{
    const struct table_options *options = table->options;
    if (choose_columns(table, job) < 0)
        return -1;
    for (size_t i = 0; i < table->file_count; i++) {
        if (check_file(table, &table->files[i], job) < 0) {
            table->file = &table->files[i];
            return -1;
        }
    }
    if (options->line_buffered)
        return 0;
    if (options->dialect.forgiving)
        return table_scan_dates(table);
    bool narrowed = !options->typed && !job->type_given && job_type(job, DTYPE_F32) == DTYPE_F32;
    return table_scan_columns(table, narrowed);
}

static void warn_of_growth(const struct table *table, const struct job *job)
{
    const struct layout *layout = &table->layout;
    const struct column *widest = layout->features.column[0];
    for (size_t i = 0; i < layout->features.count; i++)
        if (column_width(layout->features.column[i]) > column_width(widest))
            widest = layout->features.column[i];
    uint64_t bytes = (table->rows - table->dropped) * layout->width * dtype_size(job->schema.type);
    if (!job->like && bytes / MOST_GROWTH >= table->bytes)
        warning("one-hot values make the table %" PRIu64 " times as large, most of all the %zu "
                "categories of column '%s'; --typed keeps one value a cell",
                bytes / table->bytes, column_width(widest), widest->name);
}

static void warn_of_file(const struct table *table, const struct table_file *file,
                         const struct job *job)
{
    const char *name = input_name(file->path);
    if (!table->options->line_buffered)
        warn_of_absent_id(table, file, job);
    if (file->merged_line)
        warning("%s: line %" PRIu64
                ": a quote opens a cell that takes in lines which look like rows",
                name, file->merged_line);
    /* In a series, and above all in a single column, a blank row may have been meant as a gap. */
    if (table->options->missing == MISSING_KEEP && !table->layout.typed && file->blank_line)
        warning("%s: line %" PRIu64
                " is blank, and blank rows are passed over; write NaN for a gap",
                name, file->blank_line);
}

static void warn_of_dropped(const struct table *table, const struct job *job)
{
    bool typed = table->layout.typed, features = table->dropped > table->unanswered;
    const char *answers = table->layout.labelled ? "labels" : "targets";
    warning("%s%s: dropped %" PRIu64 " of %" PRIu64 " rows for their missing %s%s%s",
            input_name(table->files->path), table->file_count > 1 ? " and the rest" : "",
            table->dropped, table->rows, typed && !features ? answers : "values",
            job->like && table->unanswered ? "; --no-labels keeps those that lack only an answer"
                                           : "",
            job->like && !typed && features ? "; --missing mean fills in features" : "");
}

/* Names in another encoding match nothing that the user types, and its currencies are not known. */
static void blame_encoding(struct input *input)
{
    uint64_t lines = input->line;
    char *line;
    if (!input->file || input->failed || input->mode != INPUT_AGAIN || input_rewind(input) < 0)
        return;
    while (input->line < smaller(lines, SAMPLE_ROWS) && input_line(input, &line) > 0 &&
           !advise_encoding(line))
        continue;
}

static int convert(struct table *table, struct job *job, const struct table_options *options)
{
    const struct layout *layout = &table->layout;
    if (table_open(table, options, job) < 0 || find_layout(table, job) < 0)
        return -1;
    job->schema = (struct schema){
        .type = layout->typed ? DTYPE_F64 : DTYPE_F32,
        .shape = {1, {layout->width}},
        .sequences = options->item,
        .typed = layout->typed,
        .answers = layout->labelled        ? ANSWERS_CLASSES
                   : layout->answers.count ? ANSWERS_TARGETS
                                           : ANSWERS_NONE,
        .target_count = layout->labelled ? 0 : layout->answers.count,
    };
    legend_write(&job->schema.settings, layout, options);
    if (job_begin(job) < 0)
        return -1;
    warn_of_growth(table, job);
    if (table_write_rows(table, job) < 0)
        return -1;
    for (size_t i = 0; i < table->file_count; i++)
        warn_of_file(table, &table->files[i], job);
    if (table->dropped)
        warn_of_dropped(table, job);
    return 0;
}

int prep_table(struct job *job, const struct table_options *options)
{
    struct table table;
    int result = convert(&table, job, options);
    if (result < 0 && table.file) {
        blame_encoding(&table.file->sheet.input);
        failure_in("%s", input_name(table.file->path));
    }
    table_close(&table);
    return result;
}
