#include "prep/table/separator.h"

#include <string.h>

#include "base/error.h"
#include "prep/table/sample.h"

/* In the order of the choices. */
static const char separators[] = "?\t;|, ";

enum { MOST_HEADING_ROWS = 20 };

/* How well one separator splits the first rows. */
struct trial {
    char separator;
    size_t width, rows; /* the commonest width, and the rows that have it */
    size_t cells, numbers;
    bool loose_commas; /* in cells that are not numbers */

    /* Where rows may be short, the header alone can be trusted. */
    const struct names *expected; /* NULL elsewhere */
    size_t names, header_width;   /* of the first row that has the most of those */
    bool header_quoted;
};

/* "1," would pass for a number, but is what blanks make of "1, 2". */
static bool is_clean_number(const char *cell)
{
    return cell_guess(cell) == CELL_NUMBER && cell[strlen(cell) - 1] != ',';
}

static void look_for_header(struct trial *trial, const struct sheet *sheet)
{
    size_t names = 0;
    for (size_t i = 0; i < sheet->filled; i++)
        names += is_expected(sheet->cells[i], trial->expected);
    if (names > trial->names) {
        trial->names = names;
        trial->header_width = sheet->filled;
        trial->header_quoted = sheet->quoted;
    }
}

/* A row that cannot be read ends the trial. If this separator wins, it will be met again. */
static int try_separator(struct sheet *sheet, uint64_t skipped, struct trial *trial)
{
    size_t counts[SAMPLE_ROWS], filled[SAMPLE_ROWS], rows = 0;
    if (sheet_start(sheet, trial->separator, skipped) < 0)
        return -1;
    for (; !sample_is_full(rows, trial->cells) && sheet_next(sheet) > 0; rows++) {
        if (trial->expected && rows < MOST_HEADING_ROWS)
            look_for_header(trial, sheet);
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
    /* R's header is one short. */
    bool by_r =
        trial->width == trial->header_width + 1 && (trial->header_quoted || trial->rows > 1);
    if (trial->names && !by_r)
        trial->width = trial->header_width;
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
    if (trial->names != best->names)
        return trial->names > best->names;
    if (trial->width < 2 || best->width < 2)
        return trial->width >= 2;
    if (may_be_marks(trial, best))
        return trial->rows > best->rows || trial->numbers == trial->cells;
    /* Blanks are inside cells too often to win narrowly. */
    return trial->separator == ' ' ? trial->rows >= 2 * best->rows : trial->rows > best->rows;
}

/* One word above amounts such as "R$ 12,90", whose blanks and commas part no cells. */
static bool is_column_of_amounts(struct sheet *sheet, uint64_t skipped)
{
    if (sheet_start(sheet, '\t', skipped) < 0 || sheet_next(sheet) <= 0 || sheet->count > 1 ||
        strpbrk(sheet->cells[0], separators + 1) || cell_guess(sheet->cells[0]) != CELL_TEXT)
        return false;
    size_t amounts = 0;
    for (size_t rows = 1; rows < SAMPLE_ROWS && sheet_next(sheet) > 0; rows++) {
        if (sheet->count > 1 || cell_guess(sheet->cells[0]) == CELL_TEXT)
            return false;
        amounts += *cell_currency(sheet->cells[0]).text != '\0';
    }
    return amounts > 0;
}

int separator_choose(struct dialect *dialect, struct sheet *sheet,
                     const struct dialect_options *options, const struct names *expected)
{
    int choice = options->separator;
    /* A single column is read as if with tabs, which leave its decimal commas alone. */
    struct trial best = {.separator = separators[choice == CHOICE_AUTO ? 1 : choice],
                         .expected = options->forgiving ? expected : NULL};
    if (try_separator(sheet, dialect->skipped, &best) < 0)
        return -1;
    bool settled = choice != CHOICE_AUTO || is_column_of_amounts(sheet, dialect->skipped);
    for (const char *next = separators + 2; !settled && *next; next++) {
        struct trial trial = {.separator = *next, .expected = best.expected};
        if (try_separator(sheet, dialect->skipped, &trial) < 0)
            return -1;
        if (is_better(&trial, &best) || (best.rows == 0 && trial.rows > 0))
            best = trial;
        else if (trial.names == best.names && may_be_marks(&trial, &best))
            return failure("its commas may part cells, or be decimal marks; "
                           "give --separator comma or --separator space");
    }
    dialect->separator = best.separator;
    dialect->width = best.width;
    return 0;
}

int separator_choose_by_line(struct dialect *dialect, struct sheet *sheet, const char *line,
                             int choice, const struct names *expected)
{
    struct trial best = {0};
    for (const char *next = separators + 1; *next; next++) {
        if (choice != CHOICE_AUTO && next != separators + choice)
            continue;
        if (sheet_split(sheet, *next, line) < 0)
            return -1;
        struct trial trial = {.separator = *next, .width = sheet->filled, .expected = expected};
        look_for_header(&trial, sheet);
        if (!best.separator || trial.names > best.names ||
            (!best.names && best.width < 2 && trial.width >= 2))
            best = trial;
    }
    if (sheet_split(sheet, best.separator, line) < 0)
        return -1;
    dialect->separator = best.separator;
    dialect->width = best.width;
    return best.names > 0;
}
