#include "prep/table/dialect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum { SAMPLE_ROWS = 1000, SAMPLE_CELLS = 1 << 18, LEAST_SAMPLE_ROWS = 8 };
enum { AUTO, YES, NO };

/* In the order of the choices. */
static const char separators[] = "?\t;|, ", marks[] = "?.,";

/* How well one separator splits the first rows. */
struct trial {
    char separator;
    size_t width, rows; /* the commonest width, and the rows that have it */
    size_t cells, numbers;
    bool loose_commas; /* in cells that are not numbers */
};

/* What stands in a column, at its top and below. */
struct column_sample {
    char *top;
    size_t numbers, texts;
    bool top_recurs, fractions;
};

struct mark_sample {
    size_t sure; /* cells that are numbers only if this is the decimal mark */
    uint64_t line;
    struct short_text doubtful; /* one such as 1,234, which is a number either way */
};

struct sample {
    struct column_sample *columns;
    struct mark_sample point, comma;
    bool titled;
};

static bool sample_is_full(size_t rows, size_t cells)
{
    return rows == SAMPLE_ROWS || (rows >= LEAST_SAMPLE_ROWS && cells >= SAMPLE_CELLS);
}

/* "1," would pass for a number, but is what blanks make of "1, 2". */
static bool is_clean_number(const char *cell)
{
    return cell_guess(cell) == CELL_NUMBER && cell[strlen(cell) - 1] != ',';
}

/* A row that cannot be read ends the trial. If this separator wins, it will be met again. */
static int try_separator(struct sheet *sheet, uint64_t skipped, struct trial *trial)
{
    size_t counts[SAMPLE_ROWS], filled[SAMPLE_ROWS], rows = 0;
    if (sheet_start(sheet, trial->separator, skipped) < 0)
        return -1;
    for (; !sample_is_full(rows, trial->cells) && sheet_next(sheet) > 0; rows++) {
        counts[rows] = sheet->count;
        filled[rows] = sheet->filled;
        trial->cells += sheet->filled;
        for (size_t i = 0; i < sheet->filled; i++) {
            bool number = is_clean_number(sheet->cells[i]);
            trial->numbers += number;
            trial->loose_commas |= !number && strchr(sheet->cells[i], ',');
        }
    }
    if (sheet->count > MOST_COLUMNS)
        return -1; /* or else the line would pass for one long cell */

    /* The width is one that some row fills, which leaves out separators at the ends of lines. */
    for (size_t i = 0; i < rows; i++) {
        size_t fitting = 0;
        for (size_t j = 0; j < rows; j++)
            fitting += filled[j] <= filled[i] && filled[i] <= counts[j];
        if (fitting > trial->rows || (fitting == trial->rows && filled[i] > trial->width)) {
            trial->rows = fitting;
            trial->width = filled[i];
        }
    }
    return 0;
}

/* Whether the commas that split the rows evenly may all be decimal marks, as in "1,5 2,5". */
static bool may_be_marks(const struct trial *blanks, const struct trial *commas)
{
    return blanks->separator == ' ' && commas->separator == ',' && blanks->width >= 2 &&
           !blanks->loose_commas && blanks->rows >= commas->rows;
}

static bool is_better(const struct trial *trial, const struct trial *best)
{
    if (trial->width < 2 || best->width < 2)
        return trial->width >= 2;
    if (may_be_marks(trial, best))
        return trial->rows > best->rows || trial->numbers == trial->cells;
    /* Blanks are inside cells too often to win narrowly. */
    return trial->separator == ' ' ? trial->rows >= 2 * best->rows : trial->rows > best->rows;
}

static int choose_separator(struct dialect *dialect, struct sheet *sheet, int choice)
{
    /* A single column is read as if with tabs, which leave its decimal commas alone. */
    struct trial best = {.separator = separators[choice == AUTO ? 1 : choice]};
    if (try_separator(sheet, dialect->skipped, &best) < 0)
        return -1;
    for (const char *next = separators + 2; choice == AUTO && *next; next++) {
        struct trial trial = {.separator = *next};
        if (try_separator(sheet, dialect->skipped, &trial) < 0)
            return -1;
        if (is_better(&trial, &best) || (best.rows == 0 && trial.rows > 0))
            best = trial;
        else if (may_be_marks(&trial, &best))
            return failure("its commas may part cells, or be decimal marks; "
                           "give --separator comma or --separator space");
    }
    dialect->separator = best.separator;
    dialect->width = best.width;
    return 0;
}

/* Spreadsheets pad a title with empty cells, out to the width of the table. */
static bool is_title(const struct sheet *sheet, size_t width)
{
    return !sheet_fits(sheet, width) || sheet->filled <= width / 2;
}

static void note_mark(struct mark_sample *sample, char mark, const char *cell, uint64_t line)
{
    double value;
    if (!strchr(cell, mark) ||
        cell_read(cell, (struct notation){mark, true}, &value) != CELL_NUMBER)
        return;
    if (!cell_is_grouped(cell, mark)) {
        sample->sure++;
    } else if (!sample->line) {
        sample->line = line;
        snprintf(sample->doubtful.text, sizeof sample->doubtful.text, "%s", cell);
    }
}

static void note_marks(struct sample *sample, const struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->filled; i++) {
        note_mark(&sample->point, '.', sheet->cells[i], sheet->line);
        note_mark(&sample->comma, ',', sheet->cells[i], sheet->line);
    }
}

static void note_cell(struct column_sample *column, const char *cell)
{
    enum cell_kind kind = cell_guess(cell);
    column->numbers += kind == CELL_NUMBER;
    column->texts += kind == CELL_TEXT;
    column->top_recurs |= kind == CELL_TEXT && strcmp(cell, column->top) == 0;
    column->fractions |= kind == CELL_NUMBER && strpbrk(cell, ".,");
}

static int take_sample(struct sample *sample, struct dialect *dialect, struct sheet *sheet,
                       bool may_have_title)
{
    size_t width = dialect->width;
    int found = sheet_start(sheet, dialect->separator, dialect->skipped);
    while (found >= 0 && (found = sheet_next(sheet)) > 0 && may_have_title &&
           is_title(sheet, width))
        sample->titled = true;
    if (found <= 0)
        return found < 0 ? -1 : failure("holds no rows");
    if (!sheet_fits(sheet, width))
        return failure("line %" PRIu64 " has %zu cells, but most have %zu", sheet->line,
                       sheet->count, width);
    dialect->skipped = sheet->line - 1;
    note_marks(sample, sheet);
    for (size_t i = 0; i < width; i++)
        if (!(sample->columns[i].top = duplicate(sheet->cells[i])))
            return -1;
    for (size_t rows = 1; !sample_is_full(rows, rows * width) && (found = sheet_next(sheet)) > 0;
         rows++) {
        note_marks(sample, sheet);
        for (size_t i = 0; sheet_fits(sheet, width) && i < width; i++)
            note_cell(&sample->columns[i], sheet->cells[i]);
    }
    return found < 0 ? -1 : 0;
}

static int choose_mark(struct dialect *dialect, const struct sample *sample, int choice)
{
    const struct mark_sample *point = &sample->point, *comma = &sample->comma;
    if (choice != AUTO) {
        dialect->notation = (struct notation){marks[choice], true};
        return 0;
    }
    /* Semicolons are the separator of those who write decimal commas. */
    bool continental = dialect->separator == ';';
    const struct mark_sample *unusual = continental ? point : comma;
    if (!point->sure && !comma->sure && unusual->line)
        return failure("line %" PRIu64 ": '%s' may be a fraction or thousands; "
                       "give --decimal point or --decimal comma",
                       unusual->line, unusual->doubtful.text);
    bool commas = point->sure || comma->sure ? comma->sure > point->sure : continental;
    dialect->notation = (struct notation){commas ? ',' : '.', false};
    return 0;
}

static bool is_expected(const char *name, const struct names *expected)
{
    if (cell_guess(name) != CELL_TEXT)
        return false;
    if (names_find(expected, name) >= 0)
        return true;
    for (size_t i = 0; i < smaller(expected->count, SAMPLE_ROWS); i++)
        if (strcasecmp(name, expected->name[i]) == 0)
            return true;
    return false;
}

/* 0, 1, 2, ... over fractions: how pandas writes columns that have no names. */
static bool is_numbered(const struct column_sample *columns, size_t width)
{
    size_t count = 0;
    bool fractions = false;
    for (; count < width && strcmp(columns[count].top, double_text((double)count).text) == 0;
         count++)
        fractions |= columns[count].fractions;
    return fractions && count >= larger(width - 1, 3);
}

/* YES, NO, or AUTO where the first row could be either. */
static int judge_header(const struct sample *sample, size_t width, const struct names *expected)
{
    size_t names = 0, values = 0, recurring = 0;
    for (size_t i = 0; i < width; i++) {
        const struct column_sample *column = &sample->columns[i];
        enum cell_kind top = cell_guess(column->top);
        if (is_expected(column->top, expected) && !column->top_recurs)
            return YES;
        names +=
            top == CELL_TEXT && !cell_is_numeral(column->top) && column->numbers > column->texts;
        values += top == CELL_NUMBER;
        recurring += column->top_recurs;
    }
    if (names)
        return values || recurring ? AUTO : YES;
    return (values || recurring) && !is_numbered(sample->columns, width) ? NO : AUTO;
}

static int choose_header(struct dialect *dialect, const struct sample *sample, int choice,
                         const struct names *expected)
{
    int judged = judge_header(sample, dialect->width, expected);
    int answer = choice == AUTO ? judged : choice;
    uint64_t line = dialect->skipped + 1;
    /* Unless a plain header follows it, what looked like a title may be a row, or the header. */
    if (sample->titled && (judged != YES || answer == NO))
        return failure("the lines before line %" PRIu64 " do not fill the %zu columns of the rest; "
                       "give --skip %" PRIu64 " to pass over them, --skip 0 to read them as rows, "
                       "or --separator",
                       line, dialect->width, dialect->skipped);
    if (answer == AUTO)
        return failure(
            "line %" PRIu64 " may be a header or a row; give --header yes or --header no", line);
    dialect->header = answer == YES;
    return 0;
}

int dialect_detect(struct dialect *dialect, struct sheet *sheet,
                   const struct dialect_options *options, const struct names *expected)
{
    *dialect = (struct dialect){.skipped = options->skip};
    if (choose_separator(dialect, sheet, options->separator) < 0)
        return -1;
    struct sample sample = {.columns = allocate(dialect->width, sizeof *sample.columns)};
    if (!sample.columns)
        return -1;
    int result = take_sample(&sample, dialect, sheet, !options->skip_given);
    if (result == 0)
        result = choose_header(dialect, &sample, options->header, expected);
    if (result == 0)
        result = choose_mark(dialect, &sample, options->decimal);
    for (size_t i = 0; i < dialect->width; i++)
        free(sample.columns[i].top);
    free(sample.columns);
    return result;
}
