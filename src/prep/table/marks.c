#include "prep/table/marks.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

/* What some cells say for one of the two marks. */
struct votes {
    size_t plain;   /* numbers, such as 1,5, only if this is the decimal mark */
    size_t dressed; /* the same, with thousands or a currency: 1.234,5 or 1,50 € */
    /* The first plain one that has this mark and is a number either way, such as 1,234. */
    const char *doubtful;
    uint64_t doubtful_line;
};

struct poll {
    struct votes point, comma;
    bool amounts;
};

static struct votes *votes_for(struct poll *poll, char mark)
{
    return mark == '.' ? &poll->point : &poll->comma;
}

static bool supports(struct poll *poll, char mark)
{
    return votes_for(poll, mark)->plain || votes_for(poll, mark)->dressed;
}

static bool supports_only(struct poll *poll, char mark)
{
    return supports(poll, mark) && !supports(poll, other_mark(mark));
}

static void count_cell(struct poll *poll, const char *cell, uint64_t line)
{
    char mark = cell_mark(cell);
    bool amount = *cell_currency(cell).text;
    poll->amounts |= amount;
    if (mark == EITHER_MARK && !amount) {
        struct votes *votes = votes_for(poll, *strpbrk(cell, ".,"));
        if (!votes->doubtful) {
            votes->doubtful = cell;
            votes->doubtful_line = line;
        }
    } else if (mark && mark != EITHER_MARK) {
        bool plain = !cell[strspn(cell, mark == '.' ? "0123456789+-eE." : "0123456789+-eE,")];
        votes_for(poll, mark)->plain += plain;
        votes_for(poll, mark)->dressed += !plain;
    }
}

static struct poll poll_columns(const struct sample *sample, size_t first, size_t end)
{
    struct poll poll = {0};
    for (size_t row = 0; row < sample->rows; row++)
        for (size_t column = first; column < end; column++)
            count_cell(&poll, sample_cell(sample, row, column), sample->line[row]);
    return poll;
}

/* Thousands and currencies speak for their own column; plain numbers, for the whole table. */
static struct notation find_notation(struct poll *table, struct poll *column, char separator)
{
    for (const char *mark = ".,"; *mark; mark++)
        if (votes_for(column, *mark)->dressed && supports_only(column, *mark))
            return (struct notation){*mark, true};
    char mark = usual_mark(separator);
    if (table->point.plain || table->comma.plain)
        mark = table->comma.plain > table->point.plain ? ',' : '.';
    else if (supports(table, other_mark(mark)) || (column->amounts && !supports(table, mark)))
        return (struct notation){0};
    bool dressed = votes_for(table, mark)->dressed || column->amounts;
    return (struct notation){mark, dressed && supports_only(table, mark)};
}

/* A --like file's mark was given for another table, and this one may have been saved otherwise. */
static struct notation inherit_notation(struct poll *table, char mark, char separator)
{
    if (supports(table, mark))
        return (struct notation){mark, true};
    const struct votes *other = votes_for(table, other_mark(mark));
    if (mark == separator || supports(table, other_mark(mark)))
        return (struct notation){mark, false};
    if (mark == '.' && usual_mark(separator) == ',' && other->doubtful)
        warning("line %" PRIu64 ": '%s' is read as thousands, as in the --like file; "
                "if it is a fraction, give --decimal comma",
                other->doubtful_line, other->doubtful);
    return (struct notation){mark, true};
}

int marks_choose(struct dialect *dialect, const struct sample *sample,
                 const struct dialect_options *options)
{
    struct poll table = poll_columns(sample, 0, sample->width);
    if (options->decimal != DECIMAL_AUTO) {
        struct notation notation = {options->decimal == DECIMAL_POINT ? '.' : ',', true};
        if (options->decimal_inherited)
            notation = inherit_notation(&table, notation.mark, dialect->separator);
        for (size_t i = 0; i < sample->width; i++)
            dialect->notations[i] = notation;
        return 0;
    }
    const struct votes *unusual = votes_for(&table, other_mark(usual_mark(dialect->separator)));
    bool unsupported = !supports(&table, '.') && !supports(&table, ',');
    if (unsupported && (options->forgiving || sample->rows == 0))
        return 0;
    if (unsupported && unusual->doubtful)
        return failure("line %" PRIu64 ": '%s' may be a fraction or thousands; "
                       "give --decimal point or --decimal comma",
                       unusual->doubtful_line, unusual->doubtful);
    for (size_t i = 0; i < sample->width; i++) {
        struct poll column = poll_columns(sample, i, i + 1);
        dialect->notations[i] = find_notation(&table, &column, dialect->separator);
    }
    return 0;
}
