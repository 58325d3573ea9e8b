#include "prep/table/dialect.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "prep/table/heading.h"
#include "prep/table/marks.h"
#include "prep/table/separator.h"

const char *without_remark_sign(const char *name)
{
    return starts_with(name, "# ") && !starts_with(name, "# of ") ? name + 2 : name;
}

bool is_expected(const char *name, const struct names *expected)
{
    if (cell_guess(name) != CELL_TEXT)
        return false;
    if (names_find(expected, name) >= 0)
        return true;
    for (size_t i = 0; i < smaller(expected->count, SAMPLE_ROWS); i++)
        if (strcasecmp(without_remark_sign(name), without_remark_sign(expected->name[i])) == 0)
            return true;
    return false;
}

/*
 * A path such as C:\temp may be made of escapes by chance. So every backslash must begin one, and
 * some must be of a kind that chance does not bring.
 */
static bool shows_escapes(const struct sample *sample)
{
    bool shown = false;
    for (size_t i = 0; i < sample->rows * sample->width; i++) {
        const char *cell = sample_cell(sample, i / sample->width, i % sample->width);
        bool null = strcmp(cell, DATABASE_NULL) == 0;
        shown |= null || starts_with(cell, "\\\"") || strstr(cell, "\\\\");
        for (const char *at = cell; !null && (at = strchr(at, '\\')); at += 2)
            if (!is_escape(at))
                return false;
    }
    return shown;
}

static int settle_cells(struct dialect *dialect, const struct sample *sample,
                        const struct dialect_options *options)
{
    if (!(dialect->notations = allocate(dialect->width, sizeof *dialect->notations)))
        return -1;
    dialect->escaped = options->escapes == CHOICE_AUTO
                           ? dialect->separator == '\t' && shows_escapes(sample)
                           : options->escapes == CHOICE_YES;
    for (size_t i = 0; dialect->escaped && dialect->header && i < dialect->width; i++)
        unescape_field(dialect->header[i]);
    return marks_choose(dialect, sample, options);
}

static int detect(struct dialect *dialect, struct sheet *sheet, struct sample *sample,
                  const struct dialect_options *options, const struct names *expected)
{
    if ((!options->skip_given && heading_skip_remarks(dialect, sheet) < 0) ||
        separator_choose(dialect, sheet, options, expected) < 0 ||
        heading_find(dialect, sheet, sample, options, expected) < 0)
        return -1;
    struct profile first = sample_profile(sample, 0);
    dialect->remarks = first.numbers > 0 && first.texts == 0;
    return settle_cells(dialect, sample, options);
}

int dialect_detect(struct dialect *dialect, struct sheet *sheet,
                   const struct dialect_options *options, const struct names *expected)
{
    *dialect = (struct dialect){.skipped = options->skip};
    struct sample sample = {0};
    int result = detect(dialect, sheet, &sample, options, expected);
    sample_free(&sample);
    return result;
}

int dialect_from_line(struct dialect *dialect, struct sheet *sheet,
                      const struct dialect_options *options, const struct names *expected)
{
    *dialect = (struct dialect){0};
    int found;
    for (char *line; !dialect->width;) {
        if ((found = input_line(&sheet->input, &line)) <= 0)
            return found < 0 ? -1 : failure("holds no rows");
        if (sheet->input.line <= options->skip)
            continue;
        if ((found = separator_choose_by_line(dialect, sheet, line, options->separator, expected)) <
            0)
            return -1;
        if (!found && !options->skip_given && *line == '#')
            dialect->width = 0;
    }
    if (options->header == CHOICE_YES && keep_header(dialect, sheet->cells, dialect->width) < 0)
        return -1;
    return settle_cells(dialect, &(struct sample){.width = dialect->width}, options);
}

void dialect_free(struct dialect *dialect)
{
    for (size_t i = 0; dialect->header && i < dialect->width; i++)
        free(dialect->header[i]);
    free(dialect->header);
    free(dialect->notations);
    *dialect = (struct dialect){0};
}
