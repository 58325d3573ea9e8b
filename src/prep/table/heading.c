#include "prep/table/heading.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/calendar.h"
#include "base/error.h"

/* The search for one table's heading. */
struct search {
    struct dialect *dialect;
    struct sheet *sheet;
    struct sample *sample;
    const struct dialect_options *options;
    const struct names *expected;
};

int heading_skip_remarks(struct dialect *dialect, struct sheet *sheet)
{
    struct input *input = &sheet->input;
    uint64_t last = 0;
    char *line;
    int found = input_rewind(input);
    /* Where they go on and on, they are rows. */
    while (found >= 0 && input->line < SAMPLE_ROWS && (found = input_line(input, &line)) > 0) {
        line = trim(line);
        if (*line == '#' && !starts_with(line, "#N/")) {
            last = input->line;
        } else if (*line) {
            dialect->skipped = last;
            break;
        }
    }
    return found < 0 ? -1 : 0;
}

static bool is_count(const char *cell, size_t count)
{
    return strcmp(cell, double_text((double)count).text) == 0;
}

/* How many cells of the top row, from `first` on, are 0, 1, 2, ...: pandas' names for columns. */
static size_t numbered_columns(const struct sample *sample, size_t first)
{
    size_t count = 0;
    while (first + count < sample->width && is_count(sample_cell(sample, 0, first + count), count))
        count++;
    return count;
}

static bool rows_count_from(const struct sample *sample, size_t first_row, size_t start)
{
    for (size_t row = first_row; row < sample->rows; row++)
        if (!is_count(sample_cell(sample, row, 0), start++))
            return false;
    return first_row < sample->rows;
}

/* What the first column is, from `first_row` on, if it is taken to tell the rows apart. */
static enum row_names find_row_names(const struct sample *sample, size_t first_row)
{
    if (rows_count_from(sample, first_row, 0) || rows_count_from(sample, first_row, 1))
        return ROWS_COUNTED;
    for (size_t row = first_row; row < sample->rows; row++) {
        const char *cell = sample_cell(sample, row, 0);
        if (!*cell || cell_mark(cell))
            return ROWS_UNNAMED;
        for (size_t earlier = first_row; earlier < row; earlier++)
            if (strcmp(cell, sample_cell(sample, earlier, 0)) == 0)
                return ROWS_UNNAMED;
    }
    return ROWS_NAMED;
}

/*
 * An empty corner above the rows' names, as pandas and R write it. `values` are numbers beside it.
 */
static bool has_corner(const struct sample *sample, size_t values)
{
    if (*sample_cell(sample, 0, 0) || sample->rows < 2)
        return false;
    if (numbered_columns(sample, 1) == sample->width - 1 && sample->width > 2)
        return find_row_names(sample, 1) != ROWS_UNNAMED;
    if (values)
        return rows_count_from(sample, 1, 0) && (sample->rows > 2 || numbered_columns(sample, 1));
    return find_row_names(sample, 1) == ROWS_COUNTED;
}

/* YES, NO, or AUTO where the top row could be either. */
static enum choice judge_top(const struct sample *sample, const struct names *expected)
{
    size_t names = 0, values = 0, recurring = 0, numbered = numbered_columns(sample, 0);
    bool fractions = false, names_times = false;
    for (size_t i = 0; i < sample->width; i++) {
        const char *top = sample_cell(sample, 0, i);
        struct profile below = sample_profile(sample, i);
        if (is_expected(top, expected) && !below.top_recurs)
            return CHOICE_YES;
        /* "USD 2020" is a name, unless it stands above other amounts. */
        bool amount = isalpha((unsigned char)*top) && cell_is_numeral(top);
        bool name = amount ? !below.amounts : cell_guess(top) == CELL_TEXT && !cell_is_numeral(top);
        names += name && below.numbers > below.texts;
        values += !name && cell_guess(top) == CELL_NUMBER;
        names_times |= name && below.times > below.texts / 2 && time_form_of(top) == TIME_NONE;
        recurring += below.top_recurs;
        fractions |= i < numbered && below.fractions;
    }
    if (sample->top_underlined || has_corner(sample, values))
        return CHOICE_YES;
    if (names)
        return values || recurring ? CHOICE_AUTO : CHOICE_YES;
    if (fractions && numbered >= larger(sample->width - 1, 3))
        return CHOICE_AUTO;
    return values || recurring ? CHOICE_NO : names_times ? CHOICE_YES : CHOICE_AUTO;
}

static int take_sample(const struct search *search)
{
    const struct dialect *dialect = search->dialect;
    if (sheet_start(search->sheet, dialect->separator, dialect->skipped) < 0)
        return -1;
    return sample_take(search->sample, search->sheet, dialect->width, !search->options->skip_given);
}

/* Whether there is a row that begins on this line. It is then in the sheet. */
static bool read_line(struct sheet *sheet, char separator, uint64_t line)
{
    return sheet_start(sheet, separator, line - 1) == 0 && sheet_next(sheet) > 0 &&
           sheet->line == line;
}

static bool has_number(char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cell_guess(without_remark_sign(cells[i])) == CELL_NUMBER)
            return true;
    return false;
}

int keep_header(struct dialect *dialect, char *const *names, size_t count)
{
    if (!(dialect->header = allocate(dialect->width, sizeof *dialect->header)))
        return -1;
    for (size_t i = 0, unnamed = dialect->width - count; i < dialect->width; i++) {
        const char *name = i < unnamed ? "" : names[i - unnamed];
        if (!(dialect->header[i] = duplicate(i == 0 ? without_remark_sign(name) : name)))
            return -1;
    }
    return 1;
}

/* Whether a line that begins with "#", and has the table's width, is a remark all the same. */
static bool is_prose(const struct sheet *sheet, bool above_numbers, bool has_numbers)
{
    const char *cell = sheet->cells[0];
    if (sheet->separator == ' ')
        return opens_remark(cell);
    if (sheet->filled == 1)
        return above_numbers && !starts_with(cell, "# of ") &&
               (opens_remark(cell) || strchr(cell, ' '));
    return without_remark_sign(cell) != cell && (above_numbers || !has_numbers);
}

/* Gives back the last lines that only looked like remarks: a header "#id,x", or a row "#f00,1". */
static int reclaim_rows(const struct search *search)
{
    struct dialect *dialect = search->dialect;
    struct sheet *sheet = search->sheet;
    struct profile first = sample_profile(search->sample, 0);
    bool numeric =
        first.numbers > first.texts || cell_guess(sample_cell(search->sample, 0, 0)) == CELL_NUMBER;
    uint64_t skipped = dialect->skipped;
    while (dialect->skipped && read_line(sheet, dialect->separator, dialect->skipped) &&
           sheet_fits(sheet, dialect->width) && sheet->filled > dialect->width / 2) {
        bool is_row = has_number(sheet->cells, sheet->filled);
        if (is_prose(sheet, numeric, is_row))
            break;
        dialect->skipped--;
        if (numeric && !is_row)
            break;
    }
    return dialect->skipped == skipped ? 0 : take_sample(search);
}

/* 1 where the last remark names the columns. NumPy takes it as typed, so commas may part it. */
static int take_remark(const struct search *search, enum choice top)
{
    struct dialect *dialect = search->dialect;
    struct sheet *sheet = search->sheet;
    const char separators[] = {',', dialect->separator};
    for (size_t i = dialect->width == 1; i < COUNT_OF(separators); i++) {
        if (!read_line(sheet, separators[i], dialect->skipped))
            continue;
        /* Where the names are one short without it, the "#" is itself a name. */
        size_t sign = separators[i] == ' ' && sheet->filled > dialect->width && !sheet->cells[0][1];
        char *const *names = sheet->cells + sign;
        if (sheet->filled - sign != dialect->width || has_number(names, dialect->width))
            continue;
        bool expected = search->options->header == CHOICE_YES;
        for (size_t j = 0; j < dialect->width; j++)
            expected |= is_expected(names[j], search->expected);
        bool prose = dialect->width == 1 && strpbrk(without_remark_sign(names[0]), " #");
        if (expected || (top == CHOICE_NO && !prose))
            return keep_header(dialect, names, dialect->width);
    }
    return 0;
}

/* Whether the rows may owe a cell to a decimal comma, or to the blank in "New York". */
static bool may_have_split_cell(const struct sample *sample, char separator)
{
    for (size_t i = 0; separator == ' ' && i < sample->width; i++)
        if (cell_guess(sample_cell(sample, 0, i)) == CELL_TEXT)
            return true;
    return separator == ',';
}

/* 1 where what looked like a title is R's header, which is short of the rows' names. */
static int take_short_header(const struct search *search)
{
    struct dialect *dialect = search->dialect;
    struct sheet *sheet = search->sheet;
    const struct sample *sample = search->sample;
    enum row_names row_names = find_row_names(sample, 0);
    if (!read_line(sheet, dialect->separator, sample->title_line) ||
        sheet->filled != dialect->width - 1 || sheet->count != sheet->filled)
        return 0;
    bool quoted = sheet->quoted && sample->top_quoted && row_names != ROWS_UNNAMED;
    bool counted = row_names == ROWS_COUNTED && sheet->filled > 1 &&
                   !has_number(sheet->cells, sheet->filled) &&
                   !may_have_split_cell(sample, dialect->separator);
    if (!quoted && !counted)
        return 0;
    dialect->row_names = row_names;
    dialect->skipped = sample->line[0] - 1;
    return keep_header(dialect, sheet->cells, sheet->filled);
}

/* Rows such as "1,5" may be two whole numbers, or one reading with a decimal comma. */
static bool may_be_one_column(const struct search *search)
{
    const struct sample *sample = search->sample;
    if (search->options->separator != CHOICE_AUTO || search->dialect->separator != ',' ||
        sample->width != 2)
        return false;
    for (size_t row = 0; row < sample->rows; row++) {
        const char *whole = sample_cell(sample, row, 0);
        if (!parse_whole(whole + (*whole == '-'), &(uint64_t){0}) ||
            !parse_whole(sample_cell(sample, row, 1), &(uint64_t){0}))
            return false;
    }
    return true;
}

static int settle_top(const struct search *search, enum choice judged)
{
    struct dialect *dialect = search->dialect;
    const struct sample *sample = search->sample;
    int answer = search->options->header == CHOICE_AUTO ? (int)judged : search->options->header;
    uint64_t line = sample->line[0];
    /* Unless a plain header follows it, what looked like a title may be a row, or the header. */
    if (sample->title_line && (judged != CHOICE_YES || answer == CHOICE_NO))
        return failure("the lines before line %" PRIu64 " do not fill the %zu columns of the rest; "
                       "give --skip %" PRIu64 " to pass over them, --skip 0 to read them as rows, "
                       "or --separator",
                       line, dialect->width, line - 1);
    if (answer == CHOICE_AUTO)
        return failure(
            "line %" PRIu64 " may be a header or a row; give --header yes or --header no", line);
    dialect->skipped = answer == CHOICE_YES ? sample->top_end : line - 1;
    if (answer == CHOICE_NO)
        return 0;
    if (!*sample_cell(sample, 0, 0))
        dialect->row_names = find_row_names(sample, 1);
    if (!read_line(search->sheet, dialect->separator, line))
        return failure("the file changed while it was being read");
    return keep_header(dialect, search->sheet->cells, dialect->width);
}

int heading_find(struct dialect *dialect, struct sheet *sheet, struct sample *sample,
                 const struct dialect_options *options, const struct names *expected)
{
    const struct search search = {dialect, sheet, sample, options, expected};
    if (take_sample(&search) < 0)
        return -1;
    enum choice top = judge_top(sample, expected);
    uint64_t remarks = options->skip_given ? 0 : dialect->skipped;
    if (top != CHOICE_YES && remarks && !sample->title_line) {
        if (reclaim_rows(&search) < 0)
            return -1;
        top = judge_top(sample, expected);
    }
    int found = 0;
    if (top != CHOICE_YES && options->header != CHOICE_NO) {
        if (sample->title_line)
            found = take_short_header(&search);
        else if (remarks && remarks == dialect->skipped)
            found = take_remark(&search, top);
    }
    if (found == 0 && remarks && dialect->skipped && may_be_one_column(&search))
        return failure("its commas may part cells, or be decimal marks; "
                       "give --separator comma, or --separator semicolon for one column");
    return found < 0 || (found == 0 && settle_top(&search, top) < 0) ? -1 : 0;
}
