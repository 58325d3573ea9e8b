#include "prep/table/scan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "prep/lookalike.h"
#include "prep/table/rounding.h"
#include "prep/table/sample.h"

/* With fewer rows than this, a column of categories may well have no two alike. */
enum { LEAST_ROWS_TO_TELL_NAMES = 20 };
/* The rows that categories must have on average, for one with a single row to stand out. */
enum { COMMON_ROWS = 4 };

/* The cells of one kind in a column, and the first of them. */
struct sighting {
    uint64_t count, line;
    struct short_text cell;
};

struct tally {
    struct sighting numbers, texts;
    bool any_word; /* some text is no mere numeral */
    double mean;
    struct rounding rounding;
    struct short_text currency; /* the first that it met */
    struct names categories;    /* in order of meeting */
    uint64_t *category_rows;
    size_t capacity;
};

int table_rewind(struct table *table)
{
    return sheet_start(&table->sheet, table->dialect.separator, table->dialect.skipped);
}

int table_next(struct table *table)
{
    const struct dialect *dialect = &table->dialect;
    struct sheet *sheet = &table->sheet;
    int found;
    do
        found = sheet_next(sheet);
    while (found > 0 && dialect->remarks && opens_remark(sheet->cells[0]));
    if (found <= 0)
        return found;
    /* Cells hold commas and line ends often enough, but hardly tabs or pipes at even steps. */
    bool fits = sheet_fits(sheet, dialect->width);
    if (sheet->merged && (!fits || strchr("\t|", dialect->separator)))
        return failure("line %" PRIu64 ": a quote opens a cell that takes in the rows as far as "
                       "line %" PRIu64 "; a cell that holds a quote must be in quotes, with the "
                       "inner one doubled",
                       sheet->line, sheet->input.line);
    if (!fits)
        return failure("line %" PRIu64 " has %zu cell%s, but the table has %zu column%s",
                       sheet->line, sheet->count, sheet->count == 1 ? "" : "s", dialect->width,
                       dialect->width == 1 ? "" : "s");
    for (size_t i = 0; dialect->escaped && i < dialect->width; i++)
        unescape_field(sheet->cells[i]);
    return 1;
}

bool table_number(const struct table *table, const struct column *column, double *value)
{
    size_t place = column->place;
    return cell_read(table->sheet.cells[place], table->dialect.notations[place], value) ==
           CELL_NUMBER;
}

bool column_misses(const struct column *column, const char *cell)
{
    if (column->literal)
        return *cell == '\0';
    return cell_is_missing(cell) && names_find(&column->categories, cell) < 0;
}

static const struct column *first_missing(const struct selection *selection, char *const *cells)
{
    for (size_t i = 0; i < selection->count; i++)
        if (column_misses(selection->column[i], cells[selection->column[i]->place]))
            return selection->column[i];
    return NULL;
}

/* A mean or a NaN may stand in for a feature, but never for what is to be learnt. */
bool table_drops_row(const struct table *table)
{
    char *const *cells = table->sheet.cells;
    if (table->layout.inherited && table->layout.columns->typed)
        return false;
    return table->missing != MISSING_REFUSE &&
           (first_missing(&table->layout.answers, cells) ||
            (table->missing == MISSING_DROP && first_missing(&table->layout.features, cells)));
}

static void sight(struct sighting *sighting, const char *cell, uint64_t line)
{
    if (sighting->count++ > 0)
        return;
    sighting->line = line;
    snprintf(sighting->cell.text, sizeof sighting->cell.text, "%s", cell);
}

static int not_a_number(const char *cell, bool may_be_text)
{
    if (cell_mark(cell) == EITHER_MARK)
        return failure("'%s' is ambiguous: it may be a fraction or thousands; "
                       "give --decimal point or --decimal comma",
                       cell);
    bool marked = cell_guess(cell) == CELL_NUMBER;
    return failure("'%s' is not a number%s", cell,
                   marked        ? " as the others are written; see --decimal"
                   : may_be_text ? "; if the column holds categories, name it in --text"
                                 : "");
}

/* Blames the rarer kind of cell, in a column that has both. */
static int refuse_mixture(const struct column *column, const struct tally *tally)
{
    const struct sighting *numbers = &tally->numbers, *texts = &tally->texts;
    if (texts->count <= numbers->count || !tally->any_word) {
        not_a_number(texts->cell.text, true);
        return failure_in_cell(texts->line, column);
    }
    failure("'%s' is a number among text such as '%s'; if all are categories, name the column in "
            "--text",
            numbers->cell.text, texts->cell.text);
    return failure_in_cell(numbers->line, column);
}

static int count_category(struct tally *tally, const char *cell, size_t most)
{
    size_t known = tally->categories.count;
    int32_t place = names_add(&tally->categories, cell);
    if (place < 0 || RESERVE(tally->category_rows, tally->capacity, known + 1) < 0)
        return -1;
    if (tally->categories.count > most)
        return failure("past the limit of %zu categories; name the column in --id or --ignore",
                       most);
    if ((size_t)place == known)
        tally->category_rows[place] = 0;
    tally->category_rows[place]++;
    return 0;
}

static int count_number(struct tally *tally, const char *cell, double value, uint64_t line)
{
    struct short_text currency = cell_currency(cell);
    if (!*tally->currency.text)
        tally->currency = currency;
    else if (*currency.text && strcmp(currency.text, tally->currency.text) != 0)
        return failure("'%s' is not in %s, as the amounts above it are; if the column holds "
                       "categories, name it in --text",
                       cell, tally->currency.text);
    sight(&tally->numbers, cell, line);
    tally->mean +=
        value / (double)tally->numbers.count - tally->mean / (double)tally->numbers.count;
    rounding_add(&tally->rounding, value);
    return 0;
}

static int scan_cell(const struct table *table, const struct column *column, struct tally *tally)
{
    const char *cell = table->sheet.cells[column->place];
    if (column_misses(column, cell))
        return 0;
    double value;
    bool textual = column->literal || column->kind == KIND_TEXT || column->role == ROLE_LABEL;
    if (!textual && table_number(table, column, &value))
        return count_number(tally, cell, value, table->sheet.line);
    sight(&tally->texts, cell, table->sheet.line);
    if (column->role == ROLE_LABEL)
        return count_category(tally, cell, MOST_CLASSES);
    if (column->role == ROLE_TARGET || column->kind == KIND_NUMBER)
        return not_a_number(cell, false);
    if (column->kind == KIND_TEXT && column->typed)
        return 0;
    if (column->kind == KIND_TEXT)
        return names_find(&column->categories, cell) >= 0
                   ? 0
                   : failure("'%s' is a category that the --like file does not have", cell);
    tally->any_word |= !cell_is_numeral(cell);
    return count_category(tally, cell, column->typed ? 1 << 21 : MOST_CATEGORIES);
}

static int scan_cells(struct table *table, const struct selection *selection, struct tally *tallies)
{
    for (size_t i = 0; i < selection->count; i++) {
        const struct column *column = selection->column[i];
        if (scan_cell(table, column, &tallies[column->place]) < 0)
            return failure_in_cell(table->sheet.line, column);
    }
    return 0;
}

static int scan_row(struct table *table, struct tally *tallies)
{
    const struct layout *layout = &table->layout;
    char *const *cells = table->sheet.cells;
    table->rows++;
    if (table_drops_row(table)) {
        table->dropped++;
        table->unanswered += first_missing(&layout->answers, cells) != NULL;
        return 0;
    }
    const struct column *gap = NULL;
    if (table->missing == MISSING_REFUSE && !(gap = first_missing(&layout->features, cells)))
        gap = first_missing(&layout->answers, cells);
    if (gap) {
        bool scoring = layout->inherited && gap->role != ROLE_FEATURE;
        failure("the value is missing ('%s'); give --missing drop%s", cells[gap->place],
                scoring ? ", or --no-labels to score every row" : ", mean or keep");
        return failure_in_cell(table->sheet.line, gap);
    }
    if (scan_cells(table, &layout->features, tallies) < 0)
        return -1;
    return scan_cells(table, &layout->answers, tallies);
}

/* One stray among a few common categories is likely a mistake: a typo, or a row of totals. */
static void warn_of_stray(const struct column *column, const struct tally *tally)
{
    size_t count = tally->categories.count, strays = 0, stray = 0;
    for (size_t i = 0; i < count; i++) {
        if (tally->category_rows[i] == 1) {
            strays++;
            stray = i;
        }
    }
    if (strays == 1 && tally->texts.count >= COMMON_ROWS * count)
        warning("column '%s': '%s' is in only one row of %" PRIu64 ", and is a category of its own",
                column->name, tally->categories.name[stray], tally->texts.count);
}

static void warn_of_typos(const struct column *column, const struct tally *tally)
{
    if (tally->texts.count >= LEAST_ROWS_TO_TELL_NAMES &&
        tally->texts.count == tally->categories.count)
        warning("column '%s': no two rows have the same category; did you mean it for --id?",
                column->name);
    warn_of_stray(column, tally);
}

static int settle_feature(struct column *column, const struct tally *tally)
{
    const struct sighting *texts = &tally->texts;
    if (tally->numbers.count && texts->count)
        return refuse_mixture(column, tally);
    if (!tally->numbers.count && !texts->count)
        return failure("the column '%s' has no values; leave it out with --ignore", column->name);
    if (texts->count && !tally->any_word && !column->literal) {
        not_a_number(texts->cell.text, true);
        return failure_in_cell(texts->line, column);
    }
    column->kind = texts->count ? KIND_TEXT : KIND_NUMBER;
    for (size_t i = 0; i < tally->categories.count; i++)
        if (names_add(&column->categories, tally->categories.name[i]) < 0)
            return -1;
    names_sort(&column->categories);
    warn_of_typos(column, tally);
    return warn_of_lookalikes(&tally->categories, column->name);
}

static int settle(struct layout *layout, const struct tally *tallies)
{
    const struct selection *features = &layout->features;
    for (size_t i = 0; i < features->count; i++)
        if (settle_feature(features->column[i], &tallies[features->column[i]->place]) < 0)
            return -1;
    if (layout_place(layout) < 0)
        return -1;
    for (size_t i = 0; i < features->count; i++) {
        const struct column *column = features->column[i];
        const struct tally *tally = &tallies[column->place];
        double *means = layout->means + column->first;
        means[0] = tally->mean;
        for (size_t j = 0; !column->typed && j < tally->categories.count; j++)
            means[names_find(&column->categories, tally->categories.name[j])] =
                (double)tally->category_rows[j] / (double)tally->texts.count;
    }
    return 0;
}

static int scan(struct table *table, struct tally *tallies)
{
    struct layout *layout = &table->layout;
    struct progress progress;
    progress_start(&progress, "rows", 0, 0);
    int found = table_rewind(table);
    for (uint64_t next_line = 0; found >= 0 && (found = table_next(table)) > 0;) {
        if (!table->blank_line && table->sheet.line > next_line)
            table->blank_line = next_line;
        if (!table->merged_line && table->sheet.merged)
            table->merged_line = table->sheet.line;
        next_line = table->sheet.input.line + 1;
        found = scan_row(table, tallies);
        progress_update(&progress, table->rows, "checking");
    }
    if (found < 0)
        return -1;
    if (table->rows == table->dropped)
        return failure(table->rows ? "every row has a missing value" : "has a header, but no rows");
    if (layout->inherited)
        return 0;
    const struct column *label = layout->labelled ? layout->answers.column[0] : NULL;
    if (label)
        warn_of_typos(label, &tallies[label->place]);
    return settle(layout, tallies);
}

int table_scan_columns(struct table *table)
{
    struct tally *tallies = allocate(table->layout.count, sizeof *tallies);
    if (!tallies)
        return -1;
    int result = scan(table, tallies);
    for (size_t i = 0; result == 0 && table->narrowed && i < table->layout.features.count; i++) {
        const struct column *column = table->layout.features.column[i];
        if (rounding_blurs(&tallies[column->place].rounding))
            warning("column '%s': f32 is too coarse to keep values such as %s apart; "
                    "give --dtype f64",
                    column->name, tallies[column->place].numbers.cell.text);
    }
    for (size_t i = 0; i < table->layout.count; i++) {
        names_free(&tallies[i].categories);
        free(tallies[i].category_rows);
    }
    free(tallies);
    return result;
}
