#include "prep/table/scan.h"

#include <stdlib.h>

#include "base/progress.h"
#include "prep/table/kinds.h"
#include "prep/table/sample.h"

static int scan_cells(struct table *table, const struct selection *selection, struct tally *tallies)
{
    for (size_t i = 0; i < selection->count; i++) {
        const struct column *column = selection->column[i];
        if (tally_add(&tallies[column->place], table, column) < 0)
            return failure_in_cell(table, column);
    }
    return 0;
}

static int scan_row(struct table *table, struct tally *tallies)
{
    int admitted = table_admit_row(table);
    if (admitted <= 0)
        return admitted;
    if (scan_cells(table, &table->layout.features, tallies) < 0)
        return -1;
    return scan_cells(table, &table->layout.answers, tallies);
}

static void take_means(double *means, const struct column *column, const struct tally *tally)
{
    means[0] = tally->mean;
    for (size_t i = 0; i < tally->categories.count; i++)
        means[names_find(&column->categories, tally->categories.name[i])] =
            (double)tally->category_rows[i] / (double)tally->texts.count;
}

static int settle(struct table *table, const struct tally *tallies)
{
    struct layout *layout = &table->layout;
    struct selection *features = &layout->features;
    size_t kept = 0;
    for (size_t i = 0; i < features->count; i++) {
        struct column *column = features->column[i];
        if (settle_feature(table, column, &tallies[column->place]) < 0)
            return -1;
        column->notation = table->files->dialect.notations[table->files->places[column->place]];
        if (column->role == ROLE_FEATURE)
            features->column[kept++] = column;
    }
    features->count = kept;
    layout->separator = table->files->dialect.separator;
    if (layout_place(layout) < 0)
        return -1;
    for (size_t i = 0; !layout->typed && i < features->count; i++) {
        const struct column *column = features->column[i];
        take_means(layout->means + column->first, column, &tallies[column->place]);
    }
    return 0;
}

static int scan(struct table *table, struct tally *tallies)
{
    const struct layout *layout = &table->layout;
    struct progress progress;
    progress_start(&progress, "rows", 0, 0);
    int found = table_rewind(table);
    while (found >= 0 && (found = table_next(table)) > 0) {
        found = scan_row(table, tallies);
        progress_update(&progress, table->rows, "checking");
    }
    if (found < 0 || table_check_any_kept(table) < 0)
        return -1;
    if (layout->inherited)
        return 0;
    const struct column *label = layout->labelled ? layout->answers.column[0] : NULL;
    if (label)
        warn_of_typos(label, &tallies[label->place]);
    return settle(table, tallies);
}

int table_scan_columns(struct table *table, bool narrowed)
{
    struct tally *tallies = allocate(table->layout.count, sizeof *tallies);
    if (!tallies)
        return -1;
    int result = scan(table, tallies);
    for (size_t i = 0; result == 0 && narrowed && i < table->layout.features.count; i++) {
        const struct column *column = table->layout.features.column[i];
        if (rounding_blurs(&tallies[column->place].rounding))
            warning("column '%s': f32 is too coarse to keep values such as %s apart; "
                    "give --dtype f64",
                    column->name, tallies[column->place].numbers.cell.text);
    }
    for (size_t i = 0; i < table->layout.count; i++)
        tally_free(&tallies[i]);
    free(tallies);
    return result;
}

/* It reads on only while the first rows leave a doubt. */
static int find_order(struct table *table, struct column *column)
{
    bool doubt = false;
    int found = table_rewind(table);
    for (size_t rows = 0;
         found >= 0 && (doubt || rows < SAMPLE_ROWS) && (found = table_next(table)) > 0; rows++) {
        enum time_form form = time_form_of(table_cell(table, column));
        doubt |= form == TIME_EITHER;
        if (form == TIME_DAY_FIRST || form == TIME_MONTH_FIRST) {
            column->time_form = form;
            break;
        }
    }
    return found;
}

int table_scan_dates(struct table *table)
{
    for (size_t i = 0; i < table->layout.features.count; i++) {
        struct column *column = table->layout.features.column[i];
        if (column->kind == KIND_TIME && column->time_form == TIME_DATE &&
            find_order(table, column) < 0)
            return -1;
    }
    return 0;
}
