#include "prep/table/encode.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "prep/table/tally.h"
#include "tensor/categories.h"

/* A scorer that stays open forgets its categories at this many, and so does not grow. */
enum { MOST_LIVE_CATEGORIES = 1 << 16 };

/* What a column holds that its typed --like file did not. */
struct surprises {
    struct sighting unreadable, categories;
};

struct encoder {
    struct table *table;
    struct job *job;
    double *values; /* of a row, and then its targets */
    struct buffer entry;
    bool numbers_rows; /* once rows are dropped, a row's place no longer finds it in the table */
    bool forgot;
    struct surprises *surprises; /* by column */
    struct sighting misfits;     /* rows with too few cells, or too many */

    /* With --item. */
    struct names items;
    int32_t item;
    const struct table_file *item_file;
    struct sighting resumed; /* runs of an item that had come before */
};

static int not_readable(const struct column *column, const char *cell)
{
    if (column->kind != KIND_TIME)
        return not_a_number(cell, false);
    if (column->time_form == TIME_CLOCK)
        return failure("'%s' is not a time of day", cell);
    enum time_form form = time_form_of(cell);
    return failure("'%s' is not a date%s", cell,
                   form == TIME_NONE || form == TIME_CLOCK ? "" : " in a known order; see --dates");
}

static void warn_of_unreadable(struct encoder *encoder, const struct column *column)
{
    const struct sighting *cells = &encoder->surprises[column->place].unreadable;
    struct table_file *current = encoder->table->file;
    not_readable(column, cells->cell.text);
    failure_in_sighting(encoder->table, column, cells);
    encoder->table->file = current;
    warning("%s: %s; %" PRIu64 " such cell%s", input_name(cells->file->path), error_message(),
            cells->count, cells->count == 1 ? " is taken for a gap" : "s are taken for gaps");
}

static void warn_of_misfits(const struct sighting *rows)
{
    warning("%s: line %" PRIu64 " does not have the table's %zu cells; %" PRIu64 " such row%s "
            "filled up with gaps, or cut",
            input_name(rows->file->path), rows->line, rows->file->dialect.width, rows->count,
            rows->count == 1 ? " is" : "s are");
}

static int take_unreadable(struct encoder *encoder, const struct column *column, const char *cell,
                           double *value)
{
    const struct table_options *options = encoder->table->options;
    if (!options->dialect.forgiving)
        return not_readable(column, cell);
    struct sighting *cells = &encoder->surprises[column->place].unreadable;
    table_sight(encoder->table, cells, cell);
    /* A scorer's end may be months away. */
    if (options->line_buffered && cells->count == 1)
        warn_of_unreadable(encoder, column);
    *value = NAN;
    return 0;
}

static int encode_category(struct encoder *encoder, const struct column *column, const char *cell,
                           double *value)
{
    struct job *job = encoder->job;
    size_t known = job->categories.count;
    const char *entry = category_entry(&encoder->entry, column->first, cell);
    if (!entry || names_add(&job->categories, entry) < 0)
        return -1;
    if (job->categories.count > known && job->like_categories &&
        names_find(job->like_categories, entry) < 0)
        table_sight(encoder->table, &encoder->surprises[column->place].categories, cell);
    *value = category_code(cell);
    return 0;
}

static int encode_cell(struct encoder *encoder, const struct column *column, double *values)
{
    const struct table *table = encoder->table;
    const struct layout *layout = &table->layout;
    const char *cell = table_cell(table, column);
    size_t width = column_width(column);
    if (column_misses(column, cell)) {
        for (size_t i = 0; i < width; i++)
            values[i] =
                table->options->missing == MISSING_MEAN ? layout->means[column->first + i] : NAN;
        return 0;
    }
    if (column->kind == KIND_CATEGORY)
        return encode_category(encoder, column, cell, values);
    if (column->kind == KIND_ONE_HOT) {
        int32_t place = names_find(&column->categories, cell);
        if (place < 0)
            return not_a_category(cell);
        memset(values, 0, width * sizeof *values);
        values[place] = 1;
        return 0;
    }
    bool read = column->kind == KIND_TIME ? time_read(cell, column->time_form, values)
                                          : table_number(table, column, values);
    return read ? 0 : take_unreadable(encoder, column, cell, values);
}

static int encode_cells(struct encoder *encoder, const struct selection *selection, double *values)
{
    for (size_t i = 0; i < selection->count; i++) {
        const struct column *column = selection->column[i];
        if (encode_cell(encoder, column, values) < 0)
            return failure_in_cell(encoder->table, column);
        values += column_width(column);
    }
    return 0;
}

/* Ends the sequence before, if this row begins another. */
static int follow_item(struct encoder *encoder, const char *name)
{
    const struct table *table = encoder->table;
    if (!*name)
        return failure("is empty, but must say which --item the row belongs to");
    if (table->file != encoder->item_file)
        names_free(&encoder->items);
    size_t known = encoder->items.count;
    int32_t item = names_add(&encoder->items, name);
    if (item < 0 || (item == encoder->item && table->file == encoder->item_file))
        return item < 0 ? -1 : 0;
    if ((size_t)item < known)
        table_sight(table, &encoder->resumed, name);
    encoder->item = item;
    encoder->item_file = table->file;
    return writer_add(&encoder->job->writer, &(struct row_range){.ends = true});
}

static int write_row(struct encoder *encoder)
{
    const struct table *table = encoder->table;
    const struct layout *layout = &table->layout;
    double *values = encoder->values, *targets = values + layout->width;
    if (encode_cells(encoder, &layout->features, values) < 0 ||
        (!layout->labelled && encode_cells(encoder, &layout->answers, targets) < 0))
        return -1;
    int32_t label = NO_LABEL;
    if (layout->labelled) {
        const char *cell = table_cell(table, layout->answers.column[0]);
        if (!column_misses(layout->answers.column[0], cell) &&
            (label = names_add(&encoder->job->classes, cell)) < 0)
            return -1;
    }
    char number[24] = "";
    if (encoder->numbers_rows)
        snprintf(number, sizeof number, "%" PRIu64, table->rows);
    const char *name = layout->id ? table_cell(table, layout->id) : number;
    if (table->options->item && follow_item(encoder, name) < 0)
        return failure_in_cell(table, layout->id);
    struct row_range range = {1, DTYPE_F64, values, &label, targets, .name = name};
    return writer_add(&encoder->job->writer, &range) < 0
               ? failure_in("line %" PRIu64, table->file->sheet.line)
               : 0;
}

static int send_at_once(struct encoder *encoder)
{
    struct job *job = encoder->job;
    if (writer_flush(&job->writer) < 0)
        return -1;
    if (job->categories.count >= MOST_LIVE_CATEGORIES) {
        names_free(&job->categories);
        job->writer.categories_written = 0;
        encoder->forgot = true;
    }
    return 0;
}

static int take_row(struct encoder *encoder)
{
    struct table *table = encoder->table;
    bool live = table->options->line_buffered;
    int admitted = table_admit_row(table);
    encoder->numbers_rows |= admitted == 0;
    if (admitted <= 0)
        return admitted;
    if (!sheet_fits(&table->file->sheet, table->file->dialect.width)) {
        table_sight(table, &encoder->misfits, "");
        if (live && encoder->misfits.count == 1)
            warn_of_misfits(&encoder->misfits);
    }
    return write_row(encoder) < 0 ? -1 : live ? send_at_once(encoder) : 0;
}

static int write_rows(struct encoder *encoder)
{
    struct table *table = encoder->table;
    bool live = table->options->line_buffered;
    uint64_t scanned = table->rows;
    struct progress progress;
    progress_start(&progress, "rows", 0, scanned);
    int found = live && send_at_once(encoder) < 0 ? -1 : table_rewind(table);
    while (found >= 0 && (found = table_next(table)) > 0) {
        found = take_row(encoder);
        if (!live)
            progress_update(&progress, table->rows, "writing");
    }
    if (found == 0 && scanned && table->rows != scanned)
        return failure("the file changed while it was being read");
    return found < 0 ? -1 : live ? 0 : table_check_any_kept(table);
}

static void warn_of_new_categories(const struct encoder *encoder)
{
    const struct selection *features = &encoder->table->layout.features;
    char list[ERROR_SIZE] = "";
    uint64_t total = 0;
    for (size_t i = 0; i < features->count; i++) {
        const struct column *column = features->column[i];
        const struct sighting *new = &encoder->surprises[column->place].categories;
        size_t length = strlen(list);
        if (new->count)
            snprintf(list + length, sizeof list - length, "%s%" PRIu64 " in '%s' (%s'%s')",
                     total ? ", " : "", new->count, column->name, new->count > 1 ? "such as " : "",
                     new->cell.text);
        total += new->count;
    }
    if (total)
        warning("%s%" PRIu64 " new categor%s, which %s does not have: %s",
                encoder->forgot ? "up to " : "", total, total == 1 ? "y" : "ies",
                encoder->job->like_name, list);
}

static void warn_of_surprises(struct encoder *encoder)
{
    const struct layout *layout = &encoder->table->layout;
    uint64_t told = encoder->table->options->line_buffered ? 1 : 0;
    if (encoder->misfits.count > told)
        warn_of_misfits(&encoder->misfits);
    for (size_t i = 0; i < layout->count; i++)
        if (encoder->surprises[i].unreadable.count > told)
            warn_of_unreadable(encoder, &layout->columns[i]);
    warn_of_new_categories(encoder);
    const struct sighting *runs = &encoder->resumed;
    if (runs->count)
        warning("%s: line %" PRIu64
                ": '%s' comes again after other rows, and begins another item, as "
                "%" PRIu64 " such runs do; sort the rows by --item to keep each whole",
                input_name(runs->file->path), runs->line, runs->cell.text, runs->count);
}

int table_write_rows(struct table *table, struct job *job)
{
    const struct layout *layout = &table->layout;
    struct encoder encoder = {
        .table = table,
        .job = job,
        .values = allocate(layout->width + layout->answers.count, sizeof *encoder.values),
        .numbers_rows = table->dropped > 0,
        .surprises = allocate(layout->count, sizeof *encoder.surprises),
    };
    int result = encoder.values && encoder.surprises ? write_rows(&encoder) : -1;
    if (result == 0)
        warn_of_surprises(&encoder);
    free(encoder.values);
    free(encoder.surprises);
    buffer_free(&encoder.entry);
    names_free(&encoder.items);
    return result;
}
