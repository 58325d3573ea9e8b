#include "cmd/tool.h"
#include "dump/dump.h"

int main(int argc, char **argv)
{
    const char *path = NULL;
    int format = 0;
    bool labels = false;
    const struct option_entry options[] = {
        {"format", "tsv", "what to write (tsv)", .choice = &format},
        {"labels", NULL, "put each row's class, or its targets, first", .flag = &labels},
        OUTPUT_OPTION(&path),
        {0},
    };
    const struct command command = {
        .name = "nn-dump",
        .operands = "[DATA]...",
        .summary = "Write the rows of a data set in a form that other programs read.",
        .example = "nn-dump --labels train.nnt | head",
        .options = options,
        .most_operands = ANY_NUMBER,
    };
    struct operands files = tool_start(&command, argc, argv);

    struct output output;
    struct reader reader = {0};
    int result = output_open(&output, path, OUTPUT_TEXT);
    if (result == 0)
        result = reader_open(&reader, files.word, files.count, SOURCE_ONCE);
    if (result == 0)
        result = dump_tsv(&reader, &output, labels);
    reader_close(&reader);
    return tool_finish(output_finish(&output, result));
}
