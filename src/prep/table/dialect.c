#include "prep/table/dialect.h"

#include <stdlib.h>
#include <string.h>

#include "prep/table/heading.h"
#include "prep/table/marks.h"
#include "prep/table/separator.h"

const char *without_remark_sign(const char *name)
{
    return starts_with(name, "# ") && !starts_with(name, "# of ") ? name + 2 : name;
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

static int detect(struct dialect *dialect, struct sheet *sheet, struct sample *sample,
                  const struct dialect_options *options, const struct names *expected)
{
    if ((!options->skip_given && heading_skip_remarks(dialect, sheet) < 0) ||
        separator_choose(dialect, sheet, options->separator) < 0 ||
        heading_find(dialect, sheet, sample, options, expected) < 0 ||
        !(dialect->notations = allocate(dialect->width, sizeof *dialect->notations)))
        return -1;
    struct profile first = sample_profile(sample, 0);
    dialect->remarks = first.numbers > 0 && first.texts == 0;
    dialect->escaped = options->escapes == CHOICE_AUTO
                           ? dialect->separator == '\t' && shows_escapes(sample)
                           : options->escapes == CHOICE_YES;
    for (size_t i = 0; dialect->escaped && dialect->header && i < dialect->width; i++)
        unescape_field(dialect->header[i]);
    return marks_choose(dialect, sample, options);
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

void dialect_free(struct dialect *dialect)
{
    for (size_t i = 0; dialect->header && i < dialect->width; i++)
        free(dialect->header[i]);
    free(dialect->header);
    free(dialect->notations);
    *dialect = (struct dialect){0};
}
