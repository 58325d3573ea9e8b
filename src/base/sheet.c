#include "base/sheet.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* libcsv grows its buffer by a fixed step, which had better not be small. */
enum { PARSER_STEP = 1 << 16 };

int sheet_open(struct sheet *sheet, const char *path)
{
    *sheet = (struct sheet){0};
    return input_open(&sheet->input, path, INPUT_AGAIN);
}

int sheet_open_live(struct sheet *sheet, const char *path, bool forgiving)
{
    *sheet = (struct sheet){.by_line = forgiving};
    return input_open(&sheet->input, path, INPUT_LIVE);
}

static void start_parser(struct sheet *sheet, char separator)
{
    csv_free(&sheet->parser);
    csv_init(&sheet->parser, 0);
    csv_set_delim(&sheet->parser, (unsigned char)separator);
    csv_set_blk_size(&sheet->parser, PARSER_STEP);
    sheet->separator = separator;
    sheet->failed = false;
}

int sheet_start(struct sheet *sheet, char separator, uint64_t skipped)
{
    start_parser(sheet, separator);
    int found = input_rewind(&sheet->input) < 0 ? -1 : 1;
    for (char *line; found > 0 && sheet->input.line < skipped;)
        found = input_line(&sheet->input, &line);
    return found < 0 ? -1 : 0;
}

static void take_cell(void *cell, size_t length, void *context)
{
    struct sheet *sheet = context;
    if ((!cell && sheet->separator == ' ') || (sheet->by_line && sheet->count == MOST_COLUMNS))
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

static void unify_blanks(const struct sheet *sheet, char *line)
{
    for (char *tab = line; sheet->separator == ' ' && (tab = strchr(tab, '\t'));)
        *tab = ' ';
}

/* A quote that is out of place is text, and one that is left open ends with the line. */
static int parse_alone(struct sheet *sheet, char *line)
{
    size_t length = strlen(line);
    unify_blanks(sheet, line);
    csv_set_opts(&sheet->parser, CSV_EMPTY_IS_NULL);
    if (csv_parse(&sheet->parser, line, length, take_cell, take_row, sheet) != length)
        return failure("out of memory");
    csv_fini(&sheet->parser, take_cell, take_row, sheet);
    return sheet->failed ? -1 : 1;
}

static int parse_line(struct sheet *sheet, char *line, size_t length)
{
    unify_blanks(sheet, line);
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

/* "----+----", as psql, mysql and Markdown draw it; or Markdown's fence. */
static bool is_rule(const char *line, char separator)
{
    if (starts_with(line, "```"))
        return !strchr(line, separator);
    return separator == '|' && line[strspn(line, "-+|: ")] == '\0' && strstr(line, "---");
}

/* The "\." that ends a dump; or psql's "(3 rows)", which under a frame may be in any language. */
static bool is_footer(const char *line, char separator)
{
    if (line[0] != '(' || !isdigit((unsigned char)line[1]))
        return line[0] == '\\' && strcmp(line, "\\.") == 0;
    const char *noun = line + 1 + strspn(line + 1, "0123456789");
    if (separator == '|')
        return *noun == ' ' && !strchr(noun, '|') && line[strlen(line) - 1] == ')';
    return strcmp(noun, " rows)") == 0 || strcmp(noun, " row)") == 0;
}

/* Those who write tabs and pipes often quote nothing, and so leave a cell such as 5" as it is. */
static bool quotes_nothing(const char *line, char separator)
{
    if ((separator != '\t' && separator != '|') || !strchr(line, separator))
        return false;
    for (const char *cell = line; cell; cell = strchr(cell, separator)) {
        cell += strspn(cell, (char[]){separator, ' ', '\t', '\0'});
        if (*cell == '"')
            return false;
    }
    return true;
}

static int find_first_line(struct sheet *sheet, char **line)
{
    int found;
    sheet->ruled = false;
    while ((found = input_line(&sheet->input, line)) > 0) {
        char first = (*line)[strspn(*line, " \t")];
        bool empty_row = sheet->keeps_empty && sheet->separator == '\t' && strchr(*line, '\t');
        if (is_rule(*line, sheet->separator)) {
            sheet->ruled = true;
        } else if ((first || empty_row) && !is_footer(*line, sheet->separator)) {
            sheet->line = sheet->input.line;
            sheet->quoted = first == '"';
            break;
        }
    }
    return found;
}

/* A comma or semicolon with a blank after it is more likely prose. */
static size_t count_separators(const char *line, size_t length, char separator)
{
    size_t count = 0;
    for (size_t i = 0; separator != ' ' && i < length; i++)
        count += line[i] == separator && !(line[i + 1] == ' ' && strchr(",;", separator));
    return count;
}

/* The further lines of a row whose first, with so many separators, has left a quote open. */
static int parse_rest(struct sheet *sheet, size_t separators)
{
    size_t total = separators;
    bool even = true;
    for (size_t size = 0; !sheet->complete;) {
        char *line;
        int found = input_line(&sheet->input, &line);
        if (found < 0)
            return -1;
        if (found == 0 || size > MOST_LINE_BYTES)
            return failure("line %" PRIu64 ": a quote is never closed", sheet->line);
        size_t length = strlen(line), count = count_separators(line, length, sheet->separator);
        even &= length == 0 || count == separators;
        total += count;
        size += length + 1;
        if (parse_line(sheet, line, length) < 0)
            return -1;
    }
    sheet->merged = even && total >= sheet->count;
    return 1;
}

static int parse_row(struct sheet *sheet)
{
    sheet->count = sheet->text.size = 0;
    sheet->complete = sheet->merged = false;
    char *line;
    int found = find_first_line(sheet, &line);
    if (found <= 0)
        return found;
    if (sheet->by_line)
        return parse_alone(sheet, line);
    /* Without CSV_STRICT, one stray quote would swallow the rows after it, and nobody be told. */
    csv_set_opts(&sheet->parser,
                 CSV_EMPTY_IS_NULL | (quotes_nothing(line, sheet->separator) ? 0 : CSV_STRICT));
    size_t length = strlen(line);
    if (parse_line(sheet, line, length) < 0)
        return -1;
    return sheet->complete ? 1
                           : parse_rest(sheet, count_separators(line, length, sheet->separator));
}

static int find_cells(struct sheet *sheet)
{
    if (RESERVE(sheet->cells, sheet->capacity, sheet->count) < 0)
        return -1;
    char *next = sheet->text.bytes;
    sheet->filled = 0;
    for (size_t i = 0; i < sheet->count; i++) {
        char *cell = next;
        next += strlen(next) + 1;
        sheet->cells[i] = trim(cell);
        if (*sheet->cells[i])
            sheet->filled = i + 1;
    }
    return 1;
}

int sheet_split(struct sheet *sheet, char separator, const char *line)
{
    start_parser(sheet, separator);
    sheet->count = sheet->text.size = 0;
    sheet->line = sheet->input.line;
    char *copy = duplicate(line);
    int result = copy ? parse_alone(sheet, copy) : -1;
    free(copy);
    return result < 0 ? -1 : find_cells(sheet);
}

int sheet_next(struct sheet *sheet)
{
    int found;
    sheet->filled = 0;
    do
        found = parse_row(sheet);
    while (found > 0 && (found = find_cells(sheet)) > 0 && !sheet->filled &&
           !(sheet->keeps_empty && sheet->count));
    return found;
}

void sheet_close(struct sheet *sheet)
{
    input_close(&sheet->input);
    csv_free(&sheet->parser);
    buffer_free(&sheet->text);
    free(sheet->cells);
    *sheet = (struct sheet){0};
}
