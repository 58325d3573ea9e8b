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
    if (table->line_buffered && (!job->like || table->path_count > 1))
        return failure_as(STATUS_USAGE, "--line-buffered needs --like, and reads one file or pipe");
    if (table->item && (table->typed || table->id || table->line_buffered))
        return failure_as(STATUS_USAGE, "--item makes sequences, and so cannot go with --%s",
                          table->typed ? "typed"
                          : table->id  ? "id"
                                       : "line-buffered");
    if (table->typed && job->like && !job->like->typed)
        return failure_as(STATUS_USAGE, "%s is not typed, so --like it cannot be --typed",
                          job->like_name);
    if (table->typed &&
        (table->missing == MISSING_MEAN || (job->type_given && job->type != DTYPE_F64)))
        return failure_as(STATUS_USAGE,
                          "typed data is f64 and keeps its gaps, so it cannot take %s",
                          table->missing == MISSING_MEAN ? "--missing mean" : "that --dtype");
    if (!table->typed && table->dates != DATES_AUTO)
        return failure_as(STATUS_USAGE, "--dates needs --typed");
    return 0;
}

static int run(struct prep *prep, struct table_options *table, bool missing_given)
{
    static char *const standard_input[] = {"-"};
    static char row_buffer[1 << 18]; /* so that even a wide row goes out in one write */
    table->paths = prep->operands.count ? prep->operands.word : standard_input;
    table->path_count = larger(prep->operands.count, 1);
    table->typed |= prep->like.typed;
    table->dialect.forgiving = prep->like.typed;
    if (table->typed && !missing_given)
        table->missing = prep->like.typed ? MISSING_ANY : MISSING_KEEP;
    if (check(table, &prep->job) < 0)
        return -1;
    if (table->line_buffered)
        setvbuf(prep->output.stream, row_buffer, _IOFBF, sizeof row_buffer);
    return prep_table(&prep->job, table);
}

int table_main(int argc, char **argv)
{
    struct table_options table = {0};
    struct dialect_options *dialect = &table.dialect;
    bool decimal_given = false, missing_given = false;
    const struct option_entry settings[] = {
        {"missing", MISSING_CHOICES, "what to do about empty and NA cells (refuse; typed: keep)",
         .choice = &table.missing, .given = &missing_given},
        {"decimal", DECIMAL_CHOICES, "the decimal mark", .choice = &dialect->decimal,
         .given = &decimal_given},
        {"item", "COL", "make a sequence of each run of rows that agree in COL",
         .text = &table.item},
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
        {"dates", DATES_CHOICES, "with --typed, the order of a date such as 1/2/2024",
         .choice = &table.dates},
        {"line-buffered", NULL, "with --like, pass each row on as soon as its line arrives",
         .flag = &table.line_buffered},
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
        .operands = "[FILE]...",
        .summary =
            "Turn tables of text into rows of numbers. Without --typed, text becomes one-hot.",
        .example = "nn-prep table --typed --label species birds.csv > train.nnt",
        .options = options,
        .most_operands = ANY_NUMBER,
    };

    struct prep prep = {0};
    if (prep_start(&prep, &command, settings, argc, argv) < 0)
        return prep_finish(&prep, -1);
    dialect->decimal_inherited = !decimal_given;
    return prep_finish(&prep, run(&prep, &table, missing_given));
}
