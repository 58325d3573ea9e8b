#include "prep/table/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "prep/table/legend.h"
#include "prep/table/sample.h"
#include "prep/table/scan.h"
#include "tensor/categories.h"

/* 1 where no row has a value in the column. It reads only as far as the first that has. */
static int is_empty(struct table *table, const struct column *column)
{
    int found = table_rewind(table);
    while (found >= 0 && (found = table_next(table)) > 0)
        if (!cell_is_missing(table->sheet.cells[column->place]))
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
        enum row_names row_names = i == 0 ? table->dialect.row_names : ROWS_UNNAMED;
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

static int find_dialect(struct table *table, const struct job *job,
                        const struct table_options *options)
{
    struct names expected = {0};
    int result = expect_option_names(&expected, options);
    if (result == 0)
        result = legend_expect_names(&expected, job);
    if (result == 0)
        result = dialect_detect(&table->dialect, &table->sheet, &options->dialect, &expected);
    names_free(&expected);
    return result;
}

static int find_layout(struct table *table, const struct job *job,
                       const struct table_options *options)
{
    struct layout *layout = &table->layout;
    if (layout_create(layout, table->dialect.header, table->dialect.width) < 0 ||
        layout_choose_roles(layout, options) < 0)
        return -1;
    for (size_t i = 0; i < layout->count; i++)
        layout->columns[i].typed = options->typed;
    if (job->like) {
        bool answers = layout->answers.count == 0 && !options->no_labels;
        return legend_read(layout, job, answers) < 0 ? -1
               : answers                             ? forget_empty_answers(table)
                                                     : 0;
    }
    if (options->columns)
        return 0;
    return settle_unnamed(table) < 0 ? -1 : layout_take_the_rest(layout);
}

static int changed(void)
{
    return failure("the file changed while it was being read");
}

static int encode_features(const struct table *table, struct job *job, double *values)
{
    const struct layout *layout = &table->layout;
    for (size_t i = 0; i < layout->features.count; i++) {
        const struct column *column = layout->features.column[i];
        const char *cell = table->sheet.cells[column->place];
        double *own = values + column->first;
        size_t width = column_width(column);
        if (column_misses(column, cell)) {
            for (size_t j = 0; j < width; j++)
                own[j] = table->missing == MISSING_KEEP ? NAN : layout->means[column->first + j];
        } else if (column->kind == KIND_NUMBER) {
            if (!table_number(table, column, own))
                return changed();
        } else if (column->typed) {
            struct buffer room = {0};
            const char *entry = category_entry(&room, i, cell);
            int32_t place = entry ? names_add(&job->categories, entry) : -1;
            buffer_free(&room);
            if (place < 0)
                return -1;
            *own = category_code(cell);
        } else {
            int32_t place = names_find(&column->categories, cell);
            if (place < 0)
                return changed();
            memset(own, 0, width * sizeof *own);
            own[place] = 1;
        }
    }
    return 0;
}

static int write_row(struct table *table, struct job *job, uint64_t number, double *values)
{
    const struct layout *layout = &table->layout;
    char *const *cells = table->sheet.cells;
    double *targets = values + layout->width;
    int32_t label = NO_LABEL;
    for (size_t i = 0; i < layout->answers.count; i++) {
        const struct column *column = layout->answers.column[i];
        targets[i] = NAN;
        if (column_misses(column, cells[column->place]))
            continue;
        if (layout->labelled && (label = names_add(&job->classes, cells[column->place])) < 0)
            return -1;
        if (!layout->labelled && !table_number(table, column, &targets[i]))
            return changed();
    }
    /* Once rows are dropped, a row's place in the data set no longer finds it in the table. */
    char own_name[24] = "";
    if (table->dropped)
        snprintf(own_name, sizeof own_name, "%" PRIu64, number);
    const char *name = layout->id ? cells[layout->id->place] : own_name;
    struct row_range range = {1, DTYPE_F64, values, &label, targets, .name = name};
    return encode_features(table, job, values) < 0 ? -1 : writer_add(&job->writer, &range);
}

static int write_rows(struct table *table, struct job *job)
{
    double *values = allocate(table->layout.width + table->layout.answers.count, sizeof *values);
    struct progress progress;
    progress_start(&progress, "rows", 0, table->rows);
    uint64_t number = 0;
    int found = values ? table_rewind(table) : -1;
    while (found >= 0 && (found = table_next(table)) > 0) {
        progress_update(&progress, ++number, "writing");
        if (!table_drops_row(table) && write_row(table, job, number, values) < 0)
            found = failure_in("line %" PRIu64, table->sheet.line);
    }
    free(values);
    return found == 0 && number != table->rows ? changed() : found;
}

static void warn_of_rows(const struct table *table, const struct job *job)
{
    const char *name = table->sheet.input.name, *id = job_like_setting(job, "prep.id");
    if (id && !table->layout.id)
        warning("%s: lacks the column '%s' that names the rows of %s, so its rows go by their "
                "numbers; see --id",
                name, id, job->like_name);
    if (table->merged_line)
        warning("%s: line %" PRIu64
                ": a quote opens a cell that takes in lines which look like rows",
                name, table->merged_line);
    /* In a series, and above all in a single column, a blank row may have been meant as a gap. */
    if (table->missing == MISSING_KEEP && table->blank_line)
        warning("%s: line %" PRIu64
                " is blank, and blank rows are passed over; write NaN for a gap",
                name, table->blank_line);
    if (table->dropped)
        warning(
            "%s: dropped %" PRIu64 " of %" PRIu64 " rows for their missing values%s%s", name,
            table->dropped, table->rows,
            job->like && table->unanswered ? "; --no-labels keeps those that lack only an answer"
                                           : "",
            job->like && table->dropped > table->unanswered ? "; --missing mean fills in features"
                                                            : "");
}

/* Names in another encoding match nothing that the user types, and its currencies are not known. */
static void blame_encoding(struct input *input)
{
    uint64_t lines = input->line;
    char *line;
    if (!input->file || input->failed || input_rewind(input) < 0)
        return;
    while (input->line < smaller(lines, SAMPLE_ROWS) && input_line(input, &line) > 0 &&
           !advise_encoding(line))
        continue;
}

static int convert(struct table *table, struct job *job, const struct table_options *options)
{
    const struct layout *layout = &table->layout;
    if (sheet_open(&table->sheet, options->path) < 0 || find_dialect(table, job, options) < 0 ||
        find_layout(table, job, options) < 0 || table_scan_columns(table) < 0)
        return -1;
    job->schema = (struct schema){
        .type = options->typed ? DTYPE_F64 : DTYPE_F32,
        .typed = options->typed,
        .shape = {1, {layout->width}},
        .answers = layout->labelled        ? ANSWERS_CLASSES
                   : layout->answers.count ? ANSWERS_TARGETS
                                           : ANSWERS_NONE,
        .target_count = layout->labelled ? 0 : layout->answers.count,
    };
    legend_write(&job->schema.settings, layout, options);
    if (job_begin(job) < 0 || write_rows(table, job) < 0)
        return -1;
    warn_of_rows(table, job);
    return 0;
}

int prep_table(struct job *job, const struct table_options *options)
{
    struct table table = {
        .missing = options->typed ? MISSING_KEEP : options->missing,
        .narrowed = !options->typed && !job->type_given && job_type(job, DTYPE_F32) == DTYPE_F32,
    };
    int result = convert(&table, job, options);
    if (result < 0)
        blame_encoding(&table.sheet.input);
    dialect_free(&table.dialect);
    sheet_close(&table.sheet);
    layout_free(&table.layout);
    return result < 0 ? failure_in("%s", input_name(options->path)) : 0;
}
