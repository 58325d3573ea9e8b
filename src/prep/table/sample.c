#include "prep/table/sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/calendar.h"
#include "base/error.h"

enum { SAMPLE_CELLS = 1 << 18, LEAST_SAMPLE_ROWS = 8 };

bool sample_is_full(size_t rows, size_t cells)
{
    return rows == SAMPLE_ROWS || (rows >= LEAST_SAMPLE_ROWS && cells >= SAMPLE_CELLS);
}

bool opens_remark(const char *cell)
{
    return cell[0] == '#' && (cell[1] == '\0' || cell[1] == ' ');
}

/* Spreadsheets pad a title with empty cells, out to the width of the table. */
static bool is_title(const struct sheet *sheet, size_t width)
{
    return !sheet_fits(sheet, width) || sheet->filled <= width / 2;
}

/* The dashes that a database prints under the names of columns that it lines up with blanks. */
static bool is_underline(const struct sheet *sheet, size_t width)
{
    size_t longest = 0;
    for (size_t i = 0; i < sheet->count; i++) {
        size_t length = strspn(sheet->cells[i], "-");
        if (sheet->cells[i][length])
            return false;
        longest = larger(longest, length);
    }
    return longest >= 3 && (sheet->separator == ' ' || width == 1);
}

static int keep_row(struct sample *sample, const struct sheet *sheet)
{
    size_t first = sample->rows * sample->width;
    if (RESERVE(sample->starts, sample->capacity, first + sample->width) < 0)
        return -1;
    for (size_t i = 0; i < sample->width; i++) {
        sample->starts[first + i] = sample->text.size;
        if (buffer_append(&sample->text, sheet->cells[i], strlen(sheet->cells[i]) + 1) < 0)
            return -1;
    }
    sample->line[sample->rows++] = sheet->line;
    return 0;
}

static int take_top(struct sample *sample, struct sheet *sheet, bool may_have_title)
{
    int found;
    while ((found = sheet_next(sheet)) > 0 && may_have_title && is_title(sheet, sample->width))
        sample->title_line = sheet->line;
    if (found <= 0)
        return found < 0 ? -1 : failure("holds no rows");
    if (!sheet_fits(sheet, sample->width))
        return failure("line %" PRIu64 " has %zu cells, but most have %zu", sheet->line,
                       sheet->count, sample->width);
    sample->top_end = sheet->input.line;
    sample->top_quoted = sheet->quoted;
    return keep_row(sample, sheet);
}

int sample_take(struct sample *sample, struct sheet *sheet, size_t width, bool may_have_title)
{
    sample_free(sample);
    sample->width = width;
    int found = take_top(sample, sheet, may_have_title);
    if (found < 0)
        return -1;
    bool top_is_text = cell_guess(sample_cell(sample, 0, 0)) != CELL_NUMBER;
    for (size_t rows = 1; !sample_is_full(rows, rows * width) && (found = sheet_next(sheet)) > 0;
         rows++) {
        bool dashes = rows == 1 && top_is_text && is_underline(sheet, width);
        sample->top_underlined |= dashes || (rows == 1 && sheet->ruled);
        if (dashes)
            sample->top_end = sheet->line;
        else if (sheet_fits(sheet, width) && keep_row(sample, sheet) < 0)
            return -1;
    }
    return found < 0 ? -1 : 0;
}

struct profile sample_profile(const struct sample *sample, size_t column)
{
    struct profile profile = {0};
    for (size_t row = 1; row < sample->rows; row++) {
        const char *cell = sample_cell(sample, row, column);
        enum cell_kind kind = cell_guess(cell);
        profile.numbers += kind == CELL_NUMBER;
        profile.texts += kind == CELL_TEXT && !opens_remark(sample_cell(sample, row, 0));
        profile.times += kind == CELL_TEXT && time_form_of(cell) != TIME_NONE;
        profile.top_recurs |= kind == CELL_TEXT && !strcmp(cell, sample_cell(sample, 0, column));
        profile.fractions |= kind == CELL_NUMBER && strpbrk(cell, ".,");
        profile.amounts |= *cell_currency(cell).text != '\0';
    }
    return profile;
}

void sample_free(struct sample *sample)
{
    buffer_free(&sample->text);
    free(sample->starts);
    *sample = (struct sample){0};
}
