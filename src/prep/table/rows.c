#include "prep/table/rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "prep/table/legend.h"
#include "prep/table/sample.h"

static bool is_live(const struct table *table)
{
    return table->options->line_buffered;
}

/* There may be more files than can be open at once. But a pipe's copy cannot be opened again. */
static int turn_to(struct table *table, struct table_file *file)
{
    struct table_file *last = table->file;
    struct stat status;
    if (last != file && strcmp(last->path, "-") != 0 && stat(last->path, &status) == 0 &&
        S_ISREG(status.st_mode))
        sheet_close(&last->sheet);
    table->file = file;
    if (file->sheet.input.file)
        return 0;
    return is_live(table)
               ? sheet_open_live(&file->sheet, file->path, table->options->dialect.forgiving)
               : sheet_open(&file->sheet, file->path);
}

static int find_dialect(struct table *table, struct table_file *file, const struct job *job,
                        struct names *expected)
{
    struct dialect *dialect = &file->dialect;
    struct dialect_options options = table->options->dialect;
    if (turn_to(table, file) < 0)
        return -1;
    if (is_live(table)) {
        if (options.header == CHOICE_AUTO)
            options.header = legend_has_header(job) ? CHOICE_YES : CHOICE_NO;
        file->unread = options.header == CHOICE_NO;
        return dialect_from_line(dialect, &file->sheet, &options, expected);
    }
    if (dialect_detect(dialect, &file->sheet, &options, expected) < 0)
        return -1;
    for (size_t i = 0; table->file_count > 1 && dialect->header && i < dialect->width; i++)
        if (names_add(expected, dialect->header[i]) < 0)
            return -1;
    return 0;
}

/* The column that stands at a place in a file. Without two headers, only the place can tell. */
static struct column *column_at(const struct layout *layout, const struct dialect *dialect,
                                size_t place)
{
    struct column *same = place < layout->count ? &layout->columns[place] : NULL;
    if (!layout->headed || !dialect->header)
        return same;
    const char *name = dialect->header[place];
    if (same && strcmp(name, same->unnamed ? "" : same->name) == 0)
        return same;
    return *name ? layout_find(layout, name) : NULL;
}

static int add_columns(struct table *table, const struct dialect *dialect)
{
    struct layout *layout = &table->layout;
    const struct table_file *first = table->files;
    if (dialect == &first->dialect)
        return layout_create(layout, dialect->header, dialect->width);
    bool by_name = layout->headed && dialect->header;
    if (!by_name && dialect->width != first->dialect.width)
        return failure("has %zu columns, but %s has %zu, and no two headers to match them by",
                       dialect->width, input_name(first->path), first->dialect.width);
    for (size_t i = 0; by_name && i < dialect->width; i++)
        if (!column_at(layout, dialect, i) && *dialect->header[i] &&
            layout_add(layout, dialect->header[i]) < 0)
            return -1;
    return 0;
}

static int find_places(const struct layout *layout, struct table_file *file)
{
    if (!(file->places = allocate(layout->count, sizeof *file->places)))
        return -1;
    for (size_t i = 0; i < layout->count; i++)
        file->places[i] = ABSENT;
    for (size_t i = 0; i < file->dialect.width; i++) {
        const struct column *column = column_at(layout, &file->dialect, i);
        if (column && file->places[column->place] != ABSENT)
            return failure("several columns are named '%s'; rename them", column->name);
        if (column)
            file->places[column->place] = i;
    }
    return 0;
}

static int open_files(struct table *table, const struct job *job, struct names *expected)
{
    struct table_file *end = table->files + table->file_count;
    if (expect_option_names(expected, table->options) < 0 || legend_expect_names(expected, job) < 0)
        return -1;
    for (struct table_file *file = table->files; file < end; file++)
        if (find_dialect(table, file, job, expected) < 0 || add_columns(table, &file->dialect) < 0)
            return -1;
    if (legend_add_absent(&table->layout, job) < 0)
        return -1;
    for (struct table_file *file = table->files; file < end; file++) {
        if (find_places(&table->layout, file) < 0) {
            table->file = file;
            return -1;
        }
    }
    return turn_to(table, table->files);
}

int table_open(struct table *table, const struct table_options *options, const struct job *job)
{
    *table = (struct table){options, .files = allocate(options->path_count, sizeof *table->files)};
    if (!table->files)
        return -1;
    table->file = table->files;
    for (; table->file_count < options->path_count; table->file_count++)
        table->files[table->file_count].path = options->paths[table->file_count];
    struct names expected = {0};
    int result = open_files(table, job, &expected);
    names_free(&expected);
    return result;
}

void table_close(struct table *table)
{
    for (size_t i = 0; i < table->file_count; i++) {
        sheet_close(&table->files[i].sheet);
        dialect_free(&table->files[i].dialect);
        free(table->files[i].places);
    }
    free(table->files);
    layout_free(&table->layout);
    *table = (struct table){0};
}

static int start_file(struct table *table, struct table_file *file)
{
    if (turn_to(table, file) < 0)
        return -1;
    file->next_line = 0;
    /* A row that lacks even its name is a spreadsheet's padding, unless someone waits for it. */
    file->sheet.keeps_empty =
        table->options->dialect.forgiving && (!table->layout.id || is_live(table));
    file->sheet.input.forgiving = file->sheet.by_line;
    if (is_live(table))
        return 0;
    return sheet_start(&file->sheet, file->dialect.separator, file->dialect.skipped);
}

int table_rewind(struct table *table)
{
    table->rows = table->bytes = table->dropped = table->unanswered = 0;
    return start_file(table, table->files);
}

static int check_row(const struct table *table)
{
    const struct dialect *dialect = &table->file->dialect;
    const struct sheet *sheet = &table->file->sheet;
    /* Cells hold commas and line ends often enough, but hardly tabs or pipes at even steps. */
    bool fits = sheet_fits(sheet, dialect->width);
    if (sheet->merged && (!fits || strchr("\t|", dialect->separator)))
        return failure("line %" PRIu64 ": a quote opens a cell that takes in the rows as far as "
                       "line %" PRIu64 "; a cell that holds a quote must be in quotes, with the "
                       "inner one doubled",
                       sheet->line, sheet->input.line);
    if (!fits && !table->options->dialect.forgiving)
        return failure("line %" PRIu64 " has %zu cell%s, but the table has %zu column%s",
                       sheet->line, sheet->count, sheet->count == 1 ? "" : "s", dialect->width,
                       dialect->width == 1 ? "" : "s");
    return 0;
}

static int next_in_file(struct table_file *file)
{
    struct sheet *sheet = &file->sheet;
    int found = file->unread ? 1 : sheet_next(sheet);
    file->unread = false;
    while (found > 0 && file->dialect.remarks && opens_remark(sheet->cells[0]))
        found = sheet_next(sheet);
    if (found <= 0)
        return found;
    if (!file->blank_line && sheet->line > file->next_line)
        file->blank_line = file->next_line;
    if (!file->merged_line && sheet->merged)
        file->merged_line = sheet->line;
    file->next_line = sheet->input.line + 1;
    for (size_t i = 0; file->dialect.escaped && i < sheet->count; i++)
        unescape_field(sheet->cells[i]);
    return 1;
}

int table_next(struct table *table)
{
    int found;
    while ((found = next_in_file(table->file)) == 0 &&
           table->file + 1 < table->files + table->file_count)
        if (start_file(table, table->file + 1) < 0)
            return -1;
    return found > 0 && check_row(table) < 0 ? -1 : found;
}

static const struct column *first_missing(const struct table *table,
                                          const struct selection *selection)
{
    for (size_t i = 0; i < selection->count; i++)
        if (column_misses(selection->column[i], table_cell(table, selection->column[i])))
            return selection->column[i];
    return NULL;
}

/* A mean or a NaN may stand in for a feature, but never for what is to be learnt. */
int table_admit_row(struct table *table)
{
    const struct layout *layout = &table->layout;
    enum missing missing = table->options->missing;
    table->rows++;
    table->bytes += table->file->sheet.text.size;
    if (missing == MISSING_ANY)
        return 1;
    const struct column *answer = first_missing(table, &layout->answers), *gap = NULL;
    if (missing == MISSING_REFUSE || missing == MISSING_DROP)
        gap = first_missing(table, &layout->features);
    if (!gap && !(gap = answer))
        return 1;
    if (missing != MISSING_REFUSE) {
        table->dropped++;
        table->unanswered += answer != NULL;
        return 0;
    }
    bool scoring = layout->inherited && gap == answer;
    failure("the value is missing ('%s'); give --missing drop%s", table_cell(table, gap),
            scoring         ? ", or --no-labels to score every row"
            : layout->typed ? " or keep"
                            : ", mean or keep");
    return failure_in_cell(table, gap);
}

int table_check_any_kept(const struct table *table)
{
    if (table->rows > table->dropped)
        return 0;
    return failure(table->rows ? "every row has a missing value" : "has a header, but no rows");
}

const char *table_cell(const struct table *table, const struct column *column)
{
    const struct table_file *file = table->file;
    size_t place = file->places[column->place];
    return place < file->sheet.count ? file->sheet.cells[place] : "";
}

/* Where too few rows were seen to settle the mark: the cell's own, or else the --like file's. */
static struct notation guess_notation(const struct table *table, const struct column *column,
                                      const char *cell)
{
    char mark = cell_mark(cell), separator = table->file->dialect.separator;
    if (mark != EITHER_MARK)
        return (struct notation){mark, true};
    if (column->notation.mark && separator == table->layout.separator)
        return column->notation;
    return (struct notation){usual_mark(separator), false};
}

bool table_number(const struct table *table, const struct column *column, double *value)
{
    const char *cell = table_cell(table, column);
    if (!*cell)
        return false;
    struct notation notation = table->file->dialect.notations[table->file->places[column->place]];
    if (cell_read(cell, notation, value) == CELL_NUMBER)
        return true;
    return !notation.mark && (is_live(table) || table->options->dialect.forgiving) &&
           cell_read(cell, guess_notation(table, column, cell), value) == CELL_NUMBER;
}

void table_sight(const struct table *table, struct sighting *sighting, const char *cell)
{
    if (sighting->count++ > 0)
        return;
    sighting->file = table->file;
    sighting->line = table->file->sheet.line;
    snprintf(sighting->cell.text, sizeof sighting->cell.text, "%s", cell);
}

static int failure_at(const struct table_file *file, uint64_t line, const struct column *column)
{
    size_t place = file->places[column->place];
    if (place == ABSENT)
        return failure_in("line %" PRIu64 ", column '%s'", line, column->name);
    if (column->unnamed)
        return failure_in("line %" PRIu64 ", column %zu", line, place + 1);
    return failure_in("line %" PRIu64 ", column %zu (%s)", line, place + 1, column->name);
}

int failure_in_cell(const struct table *table, const struct column *column)
{
    return failure_at(table->file, table->file->sheet.line, column);
}

int failure_in_sighting(struct table *table, const struct column *column,
                        const struct sighting *sighting)
{
    table->file = sighting->file;
    return failure_at(sighting->file, sighting->line, column);
}
