#include "plot/series.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/cell.h"
#include "base/error.h"
#include "base/sheet.h"
#include "base/text.h"

enum { MOST_TITLE_ROWS = 20 };

static const char *const across[] = {[SERIES_LOG] = LOG_ACROSS, [SERIES_ALLAN] = ALLAN_ACROSS};

static bool has_cell(const struct sheet *sheet, const char *name)
{
    for (size_t i = 0; sheet->filled > 1 && i < sheet->filled; i++)
        if (strcasecmp(sheet->cells[i], name) == 0)
            return true;
    return false;
}

static bool is_header(const struct sheet *sheet, enum series_kind *kind)
{
    *kind = has_cell(sheet, LOG_ACROSS) ? SERIES_LOG : SERIES_ALLAN;
    return *kind == SERIES_LOG || (has_cell(sheet, ALLAN_ACROSS) && has_cell(sheet, "source") &&
                                   has_cell(sheet, "variance"));
}

/* Leaves the sheet at the header. Spaces are not tried, since a title may hold any word. */
static int find_header(struct sheet *sheet, enum series_kind *kind)
{
    for (const char *separator = "\t;,"; *separator; separator++) {
        if (sheet_start(sheet, *separator, 0) < 0)
            return -1;
        for (size_t row = 0; row <= MOST_TITLE_ROWS && sheet_next(sheet) > 0; row++)
            if (is_header(sheet, kind))
                return 0;
    }
    return failure("not a log, nor a table from nn-hat --allan: it has no header with the column "
                   "'" LOG_ACROSS "', or with 'source', '" ALLAN_ACROSS "' and 'variance'");
}

static int take_header(struct series *series, struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->filled; i++) {
        for (char *at = sheet->cells[i]; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        int32_t place = names_add(&series->columns, sheet->cells[i]);
        if (place < 0)
            return -1;
        if ((size_t)place < i)
            return failure("two columns are named '%s'", sheet->cells[i]);
    }
    return 0;
}

static int take_cell(struct series *series, const char *column, char *cell, char separator,
                     double *value)
{
    bool allan = series->kind == SERIES_ALLAN, comma = separator == ';' && strchr(cell, ',');
    if (allan && strcmp(column, "source") == 0) {
        unescape_field(cell);
        *value = names_add(&series->sources, cell);
        return *value < 0 ? -1 : 0;
    }
    enum cell_kind kind = cell_read(cell, (struct notation){comma ? ',' : '.', false}, value);
    /* A flag says nothing that the sign of the variance does not. */
    if (kind == CELL_TEXT && !(allan && strcmp(column, "flag") == 0))
        return failure("the %s '%s' is not a number", column, cell);
    if (kind != CELL_NUMBER)
        *value = NAN;
    return 0;
}

static int take_row(struct series *series, const struct sheet *sheet)
{
    size_t width = series->columns.count, end = (series->rows + 1) * width;
    if (!sheet_fits(sheet, width))
        return failure("has %zu cells, but the header has %zu", sheet->count, width);
    if (end > MOST_SERIES_VALUES)
        return failure("past the limit of %d figures", MOST_SERIES_VALUES);
    if (RESERVE(series->values, series->capacity, end) < 0)
        return -1;
    double *row = series->values + series->rows++ * width;
    for (size_t i = 0; i < width; i++)
        if (take_cell(series, series->columns.name[i], sheet->cells[i], sheet->separator, &row[i]) <
            0)
            return -1;
    return 0;
}

static int read_sheet(struct series *series, struct sheet *sheet)
{
    if (find_header(sheet, &series->kind) < 0 || take_header(series, sheet) < 0)
        return -1;
    int found;
    while ((found = sheet_next(sheet)) > 0)
        if (take_row(series, sheet) < 0)
            return failure_in("line %" PRIu64, sheet->line);
    if (found == 0 && series_find(series, across[series->kind]) < 0)
        return failure("has no %s yet", across[series->kind]);
    return found;
}

int series_read(struct series *series, const char *path)
{
    *series = (struct series){.name = input_name(path)};
    struct sheet sheet;
    int result = sheet_open(&sheet, path) < 0 ? -1 : read_sheet(series, &sheet);
    sheet_close(&sheet);
    return result < 0 ? failure_in("%s", series->name) : 0;
}

int32_t series_find(const struct series *series, const char *column)
{
    int32_t place = names_find(&series->columns, column);
    for (size_t row = 0; place >= 0 && row < series->rows; row++)
        if (!isnan(series_value(series, row, place)))
            return place;
    return -1;
}

void series_free(struct series *series)
{
    names_free(&series->columns);
    names_free(&series->sources);
    free(series->values);
}
