#include "prep/table/tally.h"

#include <stdlib.h>
#include <string.h>

/* A column with this many more texts than times holds no times, and is spared the search. */
enum { MOST_TEXTS_AMONG_TIMES = 1000 };

int not_a_number(const char *cell, bool may_be_text)
{
    if (cell_mark(cell) == EITHER_MARK)
        return failure("'%s' is ambiguous: it may be a fraction or thousands; "
                       "give --decimal point or --decimal comma",
                       cell);
    bool marked = cell_guess(cell) == CELL_NUMBER;
    return failure("'%s' is not a number%s", cell,
                   marked        ? " as the others are written; see --decimal"
                   : may_be_text ? "; if the column holds categories, name it in --text"
                                 : "");
}

int not_a_category(const char *cell)
{
    return failure("'%s' is a category that the --like file does not have", cell);
}

static int count_category(struct tally *tally, const char *cell)
{
    size_t known = tally->categories.count;
    int32_t place = names_add(&tally->categories, cell);
    if (place < 0 || RESERVE(tally->category_rows, tally->capacity, known + 1) < 0)
        return -1;
    if ((size_t)place == known)
        tally->category_rows[place] = 0;
    tally->category_rows[place]++;
    return 0;
}

static int check_limit(const struct tally *tally, size_t most, const char *advice)
{
    if (tally->categories.count <= most)
        return 0;
    return failure("past the limit of %zu categories; name the column in --id or --ignore%s", most,
                   advice);
}

static int count_number(struct tally *tally, const struct table *table, const char *cell,
                        double value)
{
    struct short_text currency = cell_currency(cell);
    if (!*tally->currency.text)
        tally->currency = currency;
    else if (*currency.text && strcmp(currency.text, tally->currency.text) != 0)
        return failure("'%s' is not in %s, as the amounts above it are; if the column holds "
                       "categories, name it in --text",
                       cell, tally->currency.text);
    table_sight(table, &tally->numbers, cell);
    tally->mean +=
        value / (double)tally->numbers.count - tally->mean / (double)tally->numbers.count;
    rounding_add(&tally->rounding, value);
    return table->layout.typed ? wholes_add(&tally->wholes, cell, value, table->layout.count) : 0;
}

static bool count_time(struct tally *tally, const struct table *table, const char *cell)
{
    if (tally->texts.count > tally->times.count + MOST_TEXTS_AMONG_TIMES)
        return false;
    enum time_form form = time_form_of(cell);
    if (form == TIME_NONE)
        return false;
    table_sight(table, &tally->times, cell);
    table_sight(table, &tally->forms[form], cell);
    return true;
}

static void count_numeral(struct tally *tally, const char *cell)
{
    static const char digits[] = "0123456789";
    const char *first = cell + strcspn(cell, digits);
    size_t length = strspn(first, "0123456789.,");
    bool quantity = (first > cell || first[length]) && !strpbrk(first + length, digits);
    tally->quantities += quantity;
    tally->measures +=
        (quantity && length > strspn(first, digits) + 1) || cell_guess(cell) == CELL_NUMBER;
}

static int count_typed_text(struct tally *tally, const struct column *column, const char *cell)
{
    if (!tally->any_word)
        count_numeral(tally, cell);
    if (tally->given_up)
        return 0;
    if (count_category(tally, cell) < 0)
        return -1;
    tally->given_up = tally->categories.count > MOST_TYPED_CATEGORIES && !column->wanted &&
                      texts_are_keys(tally->texts.count, tally->categories.count, column->name);
    return tally->given_up ? 0 : check_limit(tally, MOST_TYPED_CATEGORIES, "");
}

int tally_add(struct tally *tally, const struct table *table, const struct column *column)
{
    const char *cell = table_cell(table, column);
    if (column_misses(column, cell))
        return 0;
    double value;
    bool textual = column->literal || column->kind == KIND_ONE_HOT || column->role == ROLE_LABEL;
    bool typed = table->layout.typed && column->role == ROLE_FEATURE;
    if (!textual && table_number(table, column, &value))
        return count_number(tally, table, cell, value);
    if (!textual && typed && count_time(tally, table, cell))
        return 0;
    table_sight(table, &tally->texts, cell);
    if (column->role == ROLE_LABEL)
        return count_category(tally, cell) < 0 ? -1 : check_limit(tally, MOST_CLASSES, "");
    if (column->role == ROLE_TARGET || column->kind == KIND_NUMBER)
        return not_a_number(cell, false);
    if (column->kind == KIND_ONE_HOT)
        return names_find(&column->categories, cell) < 0 ? not_a_category(cell) : 0;
    tally->any_word = tally->any_word || !cell_is_numeral(cell);
    if (typed)
        return count_typed_text(tally, column, cell);
    return count_category(tally, cell) < 0
               ? -1
               : check_limit(tally, MOST_CATEGORIES, ", or give --typed");
}

void tally_free(struct tally *tally)
{
    names_free(&tally->categories);
    names_free(&tally->wholes.seen);
    free(tally->category_rows);
}
