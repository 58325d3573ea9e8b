#include "cmd/prep.h"
#include "prep/table/table.h"

static int check(const struct table_options *table, const struct job *job)
{
    if (table->label && table->targets)
        return failure_as(STATUS_USAGE, "give --label or --target, not both");
    if (table->no_labels && (!job->like || table->label || table->targets))
        return failure_as(STATUS_USAGE,
                          "--no-labels needs --like, and neither --label nor --target");
    if (job->like && (table->columns || table->ignored))
        return failure_as(STATUS_USAGE, "--like chooses the columns, so --%s cannot",
                          table->columns ? "columns" : "ignore");
    return 0;
}

int table_main(int argc, char **argv)
{
    struct table_options table = {0};
    struct dialect_options *dialect = &table.dialect;
    bool decimal_given = false;
    const struct option_entry settings[] = {
        {"missing", MISSING_CHOICES, "what to do about empty and NA cells (refuse)",
         .choice = &table.missing},
        {"decimal", DECIMAL_CHOICES, "the decimal mark", .choice = &dialect->decimal,
         .given = &decimal_given},
        {0},
    };
    const struct option_entry options[] = {
        {"typed", NULL, "keep categories, times and gaps as they are, for the model to encode",
         .flag = &table.typed},
        {"label", "COL", "the column of classes, by name or number from 1", .text = &table.label},
        {"target", "COL,...", "the columns of numbers to predict", .text = &table.targets},
        {"no-labels", NULL, "with --like, leave out labels and targets, to score every row",
         .flag = &table.no_labels},
        {"id", "COL", "the column that names the rows", .text = &table.id},
        {"columns", "COL,...", "the features (all the other columns)", .text = &table.columns},
        {"ignore", "COL,...", "columns to leave out", .text = &table.ignored},
        {"text", "COL,...", "columns of categories, whatever they look like", .text = &table.text},
        {"separator", SEPARATOR_CHOICES, "what stands between cells",
         .choice = &dialect->separator},
        {"header", YES_NO_CHOICES, "whether the first row names the columns",
         .choice = &dialect->header},
        {"skip", "N", "pass over exactly N lines at the top", .whole = &dialect->skip, .most = 1e15,
         .given = &dialect->skip_given},
        {"escapes", YES_NO_CHOICES, "whether \\t in a cell is a tab, and so on",
         .choice = &dialect->escapes},
        ENCODING_OPTION,
        {0},
    };
    const struct command command = {
        .name = "nn-prep table",
        .operands = "[FILE]",
        .summary = "Turn a table of text into rows of numbers. Text columns become one-hot.",
        .example = "nn-prep table --label species --missing drop birds.csv > train.nnt",
        .options = options,
        .most_operands = 1,
    };

    struct prep prep = {0};
    if (prep_start(&prep, &command, settings, argc, argv) < 0 || check(&table, &prep.job) < 0)
        return prep_finish(&prep, -1);
    table.typed |= prep.like.typed;
    dialect->decimal_inherited = !decimal_given;
    table.path = prep.operands.count ? prep.operands.word[0] : "-";
    return prep_finish(&prep, prep_table(&prep.job, &table));
}
