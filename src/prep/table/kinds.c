#include "prep/table/kinds.h"

#include <inttypes.h>

#include "prep/lookalike.h"

/* With fewer rows than this, a column of categories may well have no two alike. */
enum { LEAST_ROWS_TO_TELL_NAMES = 20 };
/* The rows that categories must have on average, for one with a single row to stand out. */
enum { COMMON_ROWS = 4 };
/* Cells of another kind are strays where they are fewer than this, or than one in so many. */
enum { STRAYS = 10 };
/* "36 months" and "60 months" may be categories, but not so many different ones. */
enum { MOST_QUANTITY_CATEGORIES = 24 };

static int refuse_text(struct table *table, const struct column *column, const struct tally *tally)
{
    const char *cell = tally->texts.cell.text;
    if (!table->layout.typed && time_form_of(cell) != TIME_NONE)
        failure("'%s' is not a number; give --typed to read dates and times, or name the column in "
                "--text",
                cell);
    else
        not_a_number(cell, true);
    return failure_in_sighting(table, column, &tally->texts);
}

/* Blames the rarer kind of cell, in a column that has both. */
static int refuse_mixture(struct table *table, const struct column *column,
                          const struct tally *tally)
{
    const struct sighting *numbers = &tally->numbers, *texts = &tally->texts;
    if (texts->count <= numbers->count || !tally->any_word)
        return refuse_text(table, column, tally);
    failure("'%s' is a number among text such as '%s'; if all are categories, name the column in "
            "--text",
            numbers->cell.text, texts->cell.text);
    return failure_in_sighting(table, column, numbers);
}

static int refuse_stray(struct table *table, const struct column *column,
                        const struct sighting *stray, const char *kind,
                        const struct sighting *usual)
{
    failure("'%s' is not %s, as '%s' is; if the column holds categories, name it in --text",
            stray->cell.text, kind, usual->cell.text);
    return failure_in_sighting(table, column, stray);
}

/* One stray among a few common categories is likely a mistake: a typo, or a row of totals. */
static void warn_of_stray(const struct column *column, const struct tally *tally)
{
    size_t count = tally->categories.count, strays = 0, stray = 0;
    for (size_t i = 0; i < count; i++) {
        if (tally->category_rows[i] == 1) {
            strays++;
            stray = i;
        }
    }
    if (strays == 1 && tally->texts.count >= COMMON_ROWS * count)
        warning("column '%s': '%s' is in only one row of %" PRIu64 ", and is a category of its own",
                column->name, tally->categories.name[stray], tally->texts.count);
}

void warn_of_typos(const struct column *column, const struct tally *tally)
{
    if (tally->texts.count >= LEAST_ROWS_TO_TELL_NAMES &&
        tally->texts.count == tally->categories.count)
        warning("column '%s': no two rows have the same category; did you mean it for --id?",
                column->name);
    warn_of_stray(column, tally);
}

static int settle_untyped(struct table *table, struct column *column, const struct tally *tally)
{
    const struct sighting *texts = &tally->texts;
    if (tally->numbers.count && texts->count)
        return refuse_mixture(table, column, tally);
    if (!tally->numbers.count && !texts->count)
        return failure("the column '%s' has no values; leave it out with --ignore", column->name);
    if (texts->count && !tally->any_word && !column->literal)
        return refuse_text(table, column, tally);
    column->kind = texts->count ? KIND_ONE_HOT : KIND_NUMBER;
    for (size_t i = 0; i < tally->categories.count; i++)
        if (names_add(&column->categories, tally->categories.name[i]) < 0)
            return -1;
    names_sort(&column->categories);
    warn_of_typos(column, tally);
    return warn_of_lookalikes(&tally->categories, column->name);
}

static int settle_time(struct table *table, struct column *column, const struct tally *tally)
{
    const struct sighting *forms = tally->forms, *clocks = &forms[TIME_CLOCK],
                          *either = &forms[TIME_EITHER];
    const struct sighting *day_first = &forms[TIME_DAY_FIRST],
                          *month_first = &forms[TIME_MONTH_FIRST];
    if (clocks->count && clocks->count < tally->times.count) {
        failure("'%s' is a bare time of day, but other cells have dates; if the column holds "
                "categories, name it in --text",
                clocks->cell.text);
        return failure_in_sighting(table, column, clocks);
    }
    if (day_first->count && month_first->count)
        return day_first->count < month_first->count
                   ? refuse_stray(table, column, day_first, "written month first", month_first)
                   : refuse_stray(table, column, month_first, "written day first", day_first);
    column->kind = KIND_TIME;
    column->time_form = clocks->count        ? TIME_CLOCK
                        : day_first->count   ? TIME_DAY_FIRST
                        : month_first->count ? TIME_MONTH_FIRST
                                             : dates_form(table->options->dates);
    if (!either->count || column->time_form != TIME_DATE)
        return 0;
    failure("'%s' may have its day or its month first, and no other cell tells; give --dates dmy "
            "or --dates mdy",
            either->cell.text);
    return failure_in_sighting(table, column, either);
}

static int leave_out(struct column *column, const char *why)
{
    warning("column '%s' is left out, since %s", column->name, why);
    column->role = ROLE_IGNORED;
    return 0;
}

static bool is_key(const struct table *table, const struct column *column,
                   const struct tally *tally)
{
    /* Where most rows have nothing, it says something that a row has anything at all. */
    uint64_t half = (table->rows - table->dropped) / 2;
    if (tally->texts.count > half)
        return tally->given_up ||
               texts_are_keys(tally->texts.count, tally->categories.count, column->name);
    return tally->numbers.count > half && !tally->texts.count && !tally->times.count &&
           wholes_are_keys(&tally->wholes, column->name);
}

/* Numbers with units would lose their order as categories. */
static bool holds_measures(const struct tally *tally)
{
    return !tally->any_word && (tally->measures > tally->texts.count / 2 ||
                                (tally->quantities == tally->texts.count &&
                                 tally->categories.count > MOST_QUANTITY_CATEGORIES));
}

/* Codes such as 2, 3, 4 and "5+" are categories. A few words among numbers are mistakes. */
static int settle_mixture(struct table *table, struct column *column, const struct tally *tally)
{
    const struct sighting *numbers = &tally->numbers, *times = &tally->times,
                          *texts = &tally->texts;
    const struct sighting *usual = times->count > numbers->count ? times : numbers;
    uint64_t cells = numbers->count + times->count + texts->count, others = cells - usual->count;
    bool strays = others && usual->count >= others && (others < STRAYS || others < cells / STRAYS);
    bool common = usual->count > cells / STRAYS;
    if (usual == times && strays)
        return refuse_stray(table, column, texts->count ? texts : numbers, "a date or a time",
                            times);
    if (usual == numbers && (strays || (common && tally->wholes.fractions)))
        return texts->count ? refuse_mixture(table, column, tally)
                            : refuse_stray(table, column, times, "a number", numbers);
    if (common)
        warning("column '%s' holds both '%s' and '%s', so all its cells are taken for categories; "
                "name it in --text if that is right",
                column->name, usual->cell.text,
                texts->count ? texts->cell.text : (usual == times ? numbers : times)->cell.text);
    column->kind = KIND_CATEGORY;
    /* Past this they are codes, of which some will differ only in letter case. */
    return tally->categories.count > MOST_CATEGORIES
               ? 0
               : warn_of_lookalikes(&tally->categories, column->name);
}

static int settle_typed(struct table *table, struct column *column, const struct tally *tally)
{
    uint64_t numbers = tally->numbers.count, times = tally->times.count, texts = tally->texts.count;
    if (!column->literal && texts > times && holds_measures(tally))
        return refuse_text(table, column, tally);
    if (!column->wanted && numbers + times + texts == 0)
        return leave_out(column, "it has no values");
    if (!column->wanted && is_key(table, column, tally))
        return leave_out(column, "nearly every row has a value of its own, as with an id; name it "
                                 "in --id or --ignore, or keep it with --columns");
    if (times && !numbers && !texts)
        return settle_time(table, column, tally);
    if (times || texts || column->literal)
        return settle_mixture(table, column, tally);
    column->kind = KIND_NUMBER;
    return 0;
}

int settle_feature(struct table *table, struct column *column, const struct tally *tally)
{
    return table->layout.typed ? settle_typed(table, column, tally)
                               : settle_untyped(table, column, tally);
}
