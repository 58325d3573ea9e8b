#include "base/sheet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* libcsv grows its buffer by a fixed step, which had better not be small. */
enum { PARSER_STEP = 1 << 16 };

int sheet_open(struct sheet *sheet, const char *path)
{
    *sheet = (struct sheet){0};
    return input_open(&sheet->input, path, INPUT_AGAIN);
}

int sheet_start(struct sheet *sheet, char separator, uint64_t skipped)
{
    csv_free(&sheet->parser);
    /* Without CSV_STRICT, one stray quote would swallow the rows after it, and nobody be told. */
    csv_init(&sheet->parser, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_delim(&sheet->parser, (unsigned char)separator);
    csv_set_blk_size(&sheet->parser, PARSER_STEP);
    sheet->separator = separator;
    sheet->failed = false;
    int found = input_rewind(&sheet->input) < 0 ? -1 : 1;
    for (char *line; found > 0 && sheet->input.line < skipped;)
        found = input_line(&sheet->input, &line);
    return found < 0 ? -1 : 0;
}

static void take_cell(void *cell, size_t length, void *context)
{
    struct sheet *sheet = context;
    if (!cell && sheet->separator == ' ')
        return;
    sheet->count++;
    sheet->failed |=
        buffer_append(&sheet->text, cell, length) < 0 || buffer_append(&sheet->text, "", 1) < 0;
}

static void take_row(int terminator, void *context)
{
    (void)terminator;
    ((struct sheet *)context)->complete = true;
}

static int parse_line(struct sheet *sheet, char *line)
{
    size_t length = strlen(line);
    for (char *tab = line; sheet->separator == ' ' && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    line[length++] = '\n';
    if (csv_parse(&sheet->parser, line, length, take_cell, take_row, sheet) != length)
        return csv_error(&sheet->parser) != CSV_EPARSE
                   ? failure("out of memory")
                   : failure("line %" PRIu64 ", column %zu: a quote is out of place; a cell that "
                             "holds one must be in quotes, with the inner one doubled",
                             sheet->line, sheet->count + 1);
    if (sheet->count > MOST_COLUMNS)
        return failure("line %" PRIu64 ": past the limit of %d columns", sheet->line, MOST_COLUMNS);
    return sheet->failed ? -1 : 0;
}

/* A row takes several lines where a cell in quotes does. */
static int parse_row(struct sheet *sheet)
{
    sheet->count = sheet->text.size = 0;
    sheet->complete = false;
    for (size_t size = 0; !sheet->complete;) {
        char *line;
        int found = input_line(&sheet->input, &line);
        if (found < 0 || (found == 0 && size == 0))
            return found;
        if (found == 0 || size > MOST_LINE_BYTES)
            return failure("line %" PRIu64 ": a quote is never closed", sheet->line);
        if (size == 0 && line[strspn(line, " \t")] == '\0')
            continue;
        if (size == 0)
            sheet->line = sheet->input.line;
        size += strlen(line) + 1;
        if (parse_line(sheet, line) < 0)
            return -1;
    }
    return 1;
}

int sheet_next(struct sheet *sheet)
{
    for (sheet->filled = 0; sheet->filled == 0;) {
        int found = parse_row(sheet);
        if (found <= 0)
            return found;
        if (RESERVE(sheet->cells, sheet->capacity, sheet->count) < 0)
            return -1;
        char *next = sheet->text.bytes;
        for (size_t i = 0; i < sheet->count; i++) {
            char *cell = next;
            next += strlen(next) + 1;
            sheet->cells[i] = trim(cell);
            if (*sheet->cells[i])
                sheet->filled = i + 1;
        }
    }
    return 1;
}

void sheet_close(struct sheet *sheet)
{
    input_close(&sheet->input);
    csv_free(&sheet->parser);
    buffer_free(&sheet->text);
    free(sheet->cells);
    *sheet = (struct sheet){0};
}
